#include "capture/injector/thread_status.h"

#include <filesystem>
#include <sstream>

#include "core/base/file.h"

namespace vramscope::injector {
namespace {

using processor::SystemCall;

std::optional<SystemCall> parseSystemCall(const std::string& line) {
    std::istringstream fields(line);
    SystemCall call;
    std::uint64_t stack = 0;
    fields >> call.number >> std::hex;
    for (std::uint64_t& argument : call.arguments) fields >> argument;
    fields >> stack >> call.returnAddress;
    return fields ? std::optional(call) : std::nullopt;
}

} // namespace

ThreadStatus::ThreadStatus(pid_t process, pid_t thread) : id(thread), idInItsNamespace(thread) {
    const std::string folder = "/proc/" + std::to_string(process) + "/task/" + std::to_string(thread);
    std::istringstream lines(readFile(folder + "/status").value_or(""));
    for (std::string key, value; lines >> key && std::getline(lines.ignore(), value);) {
        if (key == "Name:") name = value;
        if (key == "State:") state = value[0];
        if (key == "SigPnd:" || key == "ShdPnd:") pendingSignals |= std::strtoull(value.c_str(), nullptr, 16);
        if (key == "SigCgt:") handledSignals = std::strtoull(value.c_str(), nullptr, 16);
        if (key == "voluntary_ctxt_switches:") sleeps = std::strtoull(value.c_str(), nullptr, 10);
        if (key == "NSpid:") idInItsNamespace = std::stoi(value.substr(value.rfind('\t') + 1));
    }
    blockedIn = parseSystemCall(readFile(folder + "/syscall").value_or(""));
}

std::vector<ThreadStatus> threadsOf(pid_t process) {
    std::vector<ThreadStatus> threads;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc/" + std::to_string(process) + "/task", error);
         entry != end(entry); entry.increment(error)) {
        threads.emplace_back(process, std::stoi(entry->path().filename()));
    }
    return threads;
}

} // namespace vramscope::injector
