#pragma once

#include <fcntl.h>

#include <cstdlib>

#include "capture/protocol/control.h"

namespace vramscope::agent {

/// Sends the viewer a way to read this process or one below it, and no other. It reads threads' stacks with
/// it.
inline void lendMemory(int viewer, pid_t process) {
    const auto openFile = [](pid_t pid, const char* name) {
        return open(("/proc/" + std::to_string(pid) + name).c_str(), O_RDONLY | O_CLOEXEC);
    };
    pid_t ancestor = process;
    while (ancestor > 1 && ancestor != getpid()) {
        std::string stat(512, '\0'); // "pid (name) state parent ..."
        const int file = openFile(ancestor, "/stat");
        const bool isRead = file >= 0 && read(file, stat.data(), stat.size() - 8) > 0;
        if (file >= 0) close(file);
        ancestor = isRead ? static_cast<pid_t>(std::strtol(&stat[stat.rfind(')') + 4], nullptr, 10)) : 0;
    }
    const int memory = ancestor == getpid() ? openFile(process, "/mem") : -1;
    if (memory < 0) return;
    protocol::sendMessage(viewer, protocol::MemoryLoan{process}, memory);
    close(memory);
}

} // namespace vramscope::agent
