// What /proc says about a thread, without stopping it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "capture/processor/system_call.h"

namespace vramscope::injector {

struct ThreadStatus {
    ThreadStatus(pid_t process, pid_t thread);

    bool isRunning() const { return state == 'R'; }
    bool isAsleep() const { return state == 'S'; }
    bool hasEnded() const { return state == 'Z' || state == 'X'; }
    /// Such a thread would not stop until its disk, driver or vfork child lets it.
    bool isUninterruptible() const { return state == 'D'; }

    pid_t id;
    pid_t idInItsNamespace;
    char state = 'X';
    std::string name;
    std::uint64_t pendingSignals = 0, handledSignals = 0;
    std::uint64_t sleeps = 0;                       // How often it has given up the processor.
    std::optional<processor::SystemCall> blockedIn; // gVisor never tells.
};

std::vector<ThreadStatus> threadsOf(pid_t process);

} // namespace vramscope::injector
