#include "capture/host/threads/tasks.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <sstream>

#include "capture/processor/processor.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

ThreadWait waitInSystemCall(long call, std::uintptr_t firstArgument) {
    switch (processor::modernCall(call)) {
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return ThreadWait::Lock;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return ThreadWait::Sleep;
    case SYS_pselect6: // Python 3.10 sleeps by selecting on no file.
    case SYS_ppoll:    // So does pause(), where it is no system call.
        return firstArgument == 0 ? ThreadWait::Sleep : ThreadWait::Poll;
    case SYS_epoll_pwait:
        return ThreadWait::Poll;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return firstArgument == 0 ? ThreadWait::StandardInput : ThreadWait::Read;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_sendto:
    case SYS_sendmsg:
        return ThreadWait::Write;
    case SYS_accept:
    case SYS_accept4:
        return ThreadWait::Connection;
    case SYS_wait4:
    case SYS_waitid:
        return ThreadWait::Child;
    default:
        return ThreadWait::SystemCall;
    }
}

/// By the name of the kernel's function in which the thread sleeps.
ThreadWait waitInKernelFunction(std::string_view function) {
    constexpr std::array<std::pair<std::string_view, ThreadWait>, 9> kWords{
        {{"futex", ThreadWait::Lock},
         {"nanosleep", ThreadWait::Sleep},
         {"poll", ThreadWait::Poll},
         {"select", ThreadWait::Poll},
         {"accept", ThreadWait::Connection},
         {"do_wait", ThreadWait::Child},
         {"read", ThreadWait::Read},
         {"wait_woken", ThreadWait::Read},
         {"write", ThreadWait::Write}}};
    for (const auto& [word, wait] : kWords) {
        if (contains(function, word)) return wait;
    }
    return ThreadWait::Unknown;
}

/// The status is the last field of a task's `stat`.
std::string endingIn(const std::string& stat) {
    const int status = static_cast<int>(std::strtol(stat.c_str() + stat.rfind(' ') + 1, nullptr, 10));
    return WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                               : fmt::format("status {}", WEXITSTATUS(status));
}

} // namespace

std::vector<Task> tasksOf(pid_t pid, bool isInContainer) {
    std::vector<Task> tasks;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error);
         entry != end(entry); entry.increment(error)) {
        const pid_t id = std::stoi(entry->path().filename());
        tasks.push_back({id, id, std::string(trimmed(readFile(entry->path() / "comm").value_or("")))});
        const std::string status = isInContainer ? readFile(entry->path() / "status").value_or("") : "";
        if (const std::size_t at = status.find("\nNSpid:\t"); at != std::string::npos)
            tasks.back().innerId = std::stoi(status.substr(status.rfind('\t', status.find('\n', at + 1))));
    }
    return tasks;
}

TaskWait waitOf(pid_t pid, pid_t task) {
    const std::string folder = fmt::format("/proc/{}/task/{}/", pid, task);
    const std::string stat = readFile(folder + "stat").value_or("");
    const std::size_t nameEnd = stat.rfind(") ");
    if (nameEnd == std::string::npos) return {};
    const char state = stat[nameEnd + 2];
    if (state == 'R') return {ThreadWait::Running};
    if (state == 'T' || state == 't') return {ThreadWait::Stopped};
    if (state == 'Z' || state == 'X') return {ThreadWait::Ended, 0, endingIn(stat)};

    const std::string line = readFile(folder + "syscall").value_or("");
    if (line.starts_with("running")) return {ThreadWait::Running};
    long call = -1;
    std::uintptr_t argument = 0;
    TaskWait wait;
    if (std::istringstream(line) >> call >> std::hex >> argument) {
        wait = {waitInSystemCall(call, argument), call == SYS_futex ? argument : 0};
    } else {
        wait.kind = waitInKernelFunction(readFile(folder + "wchan").value_or(""));
    }
    if (call >= 0 && (wait.kind == ThreadWait::Read || wait.kind == ThreadWait::Write)) {
        std::error_code ignored;
        wait.object = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, argument), ignored);
        // Each pipe and socket has a number, which would make equal ranks differ.
        if (!wait.object.starts_with('/')) wait.object = wait.object.substr(0, wait.object.find(':'));
    }
    if (state == 'D') wait.kind = ThreadWait::Disk;
    return wait;
}

} // namespace vramscope
