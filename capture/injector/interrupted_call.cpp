#include "capture/injector/interrupted_call.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace vramscope::injector {
namespace {

bool isSocket(pid_t pid, std::uint64_t descriptor) {
    const std::string path =
        "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(static_cast<int>(descriptor));
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode);
}

/// Stale return addresses lie on the stack too, so only one counts that follows a call of this very function.
bool isCalledByPython(const Tracee& tracee, const std::string& function) {
    using StackTop = std::array<std::uint64_t, 64>;
    const TargetImage& image = tracee.image();
    const std::uint64_t callee = image.libcFunction(function);
    const auto followsCall = [&](std::uint64_t word) {
        const std::uint64_t address = processor::withoutSignature(word);
        return image.isPython(address) && processor::calleeBefore(address, image) == callee;
    };
    const processor::Registers& registers = tracee.registers();
    return followsCall(processor::linkRegister(registers)) ||
           std::ranges::any_of(image.read<StackTop>(processor::stackPointer(registers)).value_or(StackTop{}),
                               followsCall);
}

/// After EINTR, Python calls again with the time that is left. A restart would begin the timeout afresh.
bool pythonKeepsTheTime(const Tracee& tracee) {
    const SystemCall& call = *tracee.systemCall();
    return (processor::modernCall(call.number) == SYS_epoll_pwait &&
            isCalledByPython(tracee, "epoll_wait")) ||
           (call.number == SYS_rt_sigtimedwait && isCalledByPython(tracee, "sigtimedwait"));
}

} // namespace

bool isDelicate(const SystemCall& call, pid_t pid) {
    switch (processor::modernCall(call.number)) {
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
    case SYS_epoll_pwait:
    case processor::kEpollPwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case processor::kIoPgetevents:
    case processor::kIoUringEnter:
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
    switch (processor::modernCall(call->number)) {
    case SYS_sched_yield:
        return true;
    case SYS_clone: // A stop restarts these too, and fork() holds all of malloc's locks.
    case processor::kClone3:
        return false;
    default:
        const std::int64_t result = tracee.systemCallResult();
        return result == -EINTR || (result <= processor::kRestartUnlessHandlerForbids &&
                                    result >= processor::kRestartWithTimeLeft);
    }
}

} // namespace vramscope::injector
