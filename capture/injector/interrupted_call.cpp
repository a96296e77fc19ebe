#include "capture/injector/interrupted_call.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace vramscope::injector {
namespace {

// These system calls are newer than the oldest headers that we build with.
constexpr std::int64_t kIoPgetevents = 333, kIoUringEnter = 426, kClone3 = 435, kEpollPwait2 = 441;

bool isSocket(pid_t pid, std::uint64_t descriptor) {
    const std::string path =
        "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(static_cast<int>(descriptor));
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode);
}

/// The library function that the instruction before `returnAddress` calls, through the PLT or without it.
std::optional<std::uint64_t> calleeBefore(std::uint64_t returnAddress, const TargetImage& image) {
    constexpr std::uint8_t kCall = 0xe8;
    constexpr std::uint16_t kCallThroughSlot = 0x15ff, kJumpThroughSlot = 0x25ff;
    constexpr std::uint64_t kLongestPrefix = 5; // endbr64 and bnd.
    const auto operandBefore = [&image](std::uint64_t end) {
        return end + static_cast<std::uint64_t>(image.read<std::int32_t>(end - 4).value_or(0));
    };
    const std::uint64_t operand = operandBefore(returnAddress);
    if (image.read<std::uint16_t>(returnAddress - 6) == kCallThroughSlot)
        return image.read<std::uint64_t>(operand);
    if (image.read<std::uint8_t>(returnAddress - 5) != kCall) return std::nullopt;
    for (std::uint64_t jump = operand; jump <= operand + kLongestPrefix; ++jump) {
        if (image.read<std::uint16_t>(jump) == kJumpThroughSlot)
            return image.read<std::uint64_t>(operandBefore(jump + 6));
    }
    return std::nullopt;
}

/// Stale return addresses lie on the stack too, so only one counts that follows a call of this very function.
bool isCalledByPython(const Tracee& tracee, const std::string& function) {
    using StackTop = std::array<std::uint64_t, 64>;
    const TargetImage& image = tracee.image();
    const std::uint64_t callee = image.libcFunction(function);
    return std::ranges::any_of(
        image.read<StackTop>(tracee.registers().rsp).value_or(StackTop{}),
        [&](std::uint64_t word) { return image.isPython(word) && calleeBefore(word, image) == callee; });
}

/// After EINTR, Python calls again with the time that is left. A restart would begin the timeout afresh.
bool pythonKeepsTheTime(const Tracee& tracee) {
    const SystemCall& call = *tracee.systemCall();
    return (call.number == SYS_epoll_wait && isCalledByPython(tracee, "epoll_wait")) ||
           (call.number == SYS_rt_sigtimedwait && isCalledByPython(tracee, "sigtimedwait"));
}

} // namespace

bool isDelicate(const SystemCall& call, pid_t pid) {
    switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
        return isSocket(pid, call.arguments[0]);
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_vmsplice:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_close:
    case SYS_ioctl: // Drivers do as they please.
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case kEpollPwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case kIoPgetevents:
    case kIoUringEnter:
        return true;
    default:
        return false;
    }
}

bool mayAwaitLibcLock(const SystemCall& call, const TargetImage& image) {
    return call.number == SYS_futex && static_cast<int>(call.arguments[1]) == FUTEX_WAIT_PRIVATE &&
           image.mayHoldLocks(call.returnAddress);
}

void hideInterruption(Tracee& tracee) {
    const auto& call = tracee.systemCall();
    if (!call || tracee.systemCallResult() != -EINTR) return;
    // The descriptor is closed all the same, and its number may be in use again.
    if (call->number == SYS_close) return;
    if (!pythonKeepsTheTime(tracee)) tracee.resumeWith(*call);
}

bool wasWaiting(const Tracee& tracee) {
    const auto& call = tracee.systemCall();
    if (!call || mayAwaitLibcLock(*call, tracee.image())) return false;
    switch (call->number) {
    case SYS_sched_yield:
        return true;
    case SYS_clone: // A stop restarts these too, and fork() holds all of malloc's locks.
    case kClone3:
    case SYS_fork:
    case SYS_vfork:
        return false;
    default:
        const std::int64_t result = tracee.systemCallResult();
        return result == -EINTR || (result <= kRestartUnlessHandlerForbids && result >= kRestartWithTimeLeft);
    }
}

} // namespace vramscope::injector
