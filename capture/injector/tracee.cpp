#include "capture/injector/tracee.h"

#include <elf.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

namespace vramscope::injector {
namespace {

void trace(__ptrace_request request, pid_t pid, std::uintptr_t address, const void* data) {
    if (ptrace(request, pid, address, data) != 0) {
        throw Error(errno == ESRCH ? "it has ended" : "ptrace failed: " + describeErrno(errno));
    }
}

void resume(pid_t pid, int signal = 0) {
    trace(PTRACE_CONT, pid, 0, reinterpret_cast<void*>(static_cast<std::uintptr_t>(signal)));
}

bool isEventStop(int status) {
    return status >> 16 == PTRACE_EVENT_STOP;
}

/// A thread that waits like this holds none of malloc's or the loader's locks. A plain FUTEX_WAIT is left
/// out, because that is how glibc waits for one of those locks while perhaps holding another.
bool isWaiting(const user_regs_struct& registers) {
    const auto result = static_cast<long>(registers.rax);
    switch (static_cast<long>(registers.orig_rax)) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_accept:
    case SYS_accept4:
    case SYS_rt_sigtimedwait:
    case SYS_sched_yield:
        return true;
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return result < 0; // We interrupted it, so it was blocked.
    case SYS_futex:
        return (registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    default:
        return false;
    }
}

} // namespace

Tracee::Tracee(pid_t pid, const TargetImage& image) : pid_(pid) {
    if (ptrace(PTRACE_SEIZE, pid_, 0, 0) != 0) {
        if (errno == EPERM || errno == EACCES) throw NotPermitted("ptrace is not permitted");
        throw Error("it has ended");
    }
    try {
        stopAtSafePoint(image);
        saveState();
    } catch (const Error&) {
        ptrace(PTRACE_DETACH, pid_, 0, 0);
        throw;
    }
}

Tracee::~Tracee() {
    iovec vectors{vectorState_.data(), vectorState_.size()};
    ptrace(PTRACE_SETREGS, pid_, 0, &registers_);
    ptrace(PTRACE_SETREGSET, pid_, NT_X86_XSTATE, &vectors);
    ptrace(PTRACE_SETSIGMASK, pid_, sizeof signalMask_, &signalMask_);
    ptrace(PTRACE_DETACH, pid_, 0, 0);
}

int Tracee::waitForStop() const {
    int status = 0;
    if (waitpid(pid_, &status, __WALL) != pid_ || !WIFSTOPPED(status)) throw Error("it has ended");
    return status;
}

void Tracee::interrupt() const {
    trace(PTRACE_INTERRUPT, pid_, 0, nullptr);
    int status = waitForStop();
    for (; !isEventStop(status); status = waitForStop())
        resume(pid_, WSTOPSIG(status)); // The job's own signal.
    if (WSTOPSIG(status) != SIGTRAP)
        throw Error("it is suspended. Resume it (`fg` or `kill -CONT`) and try again");
}

void Tracee::stopAtSafePoint(const TargetImage& image) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (;;) {
        interrupt();
        trace(PTRACE_GETREGS, pid_, 0, &registers_);
        if (isWaiting(registers_) || !image.mayHoldLocks(registers_.rip)) return;
        if (std::chrono::steady_clock::now() > deadline) {
            throw Error(
                "its main thread stayed inside the C library for 10 s, where stopping it is not safe. Try "
                "again");
        }
        resume(pid_);
        usleep(200);
    }
}

void Tracee::saveState() {
    vectorState_.resize(64 << 10);
    iovec vectors{vectorState_.data(), vectorState_.size()};
    trace(PTRACE_GETREGSET, pid_, NT_X86_XSTATE, &vectors);
    vectorState_.resize(vectors.iov_len);
    // The job's signals wait until we are done, and the thread that we start inherits this mask. A blocked
    // SIGSEGV would make the kernel drop the job's handler for it.
    const std::uint64_t allButFault = ~(std::uint64_t{1} << (SIGSEGV - 1));
    trace(PTRACE_GETSIGMASK, pid_, sizeof signalMask_, &signalMask_);
    trace(PTRACE_SETSIGMASK, pid_, sizeof allButFault, &allButFault);
}

std::uint64_t Tracee::call(std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
    constexpr std::uint64_t kBelowRedZone = 1024;
    constexpr std::uint64_t kDirectionFlag = 0x400;
    user_regs_struct registers = registers_;
    const std::array slots{&registers.rdi, &registers.rsi, &registers.rdx,
                           &registers.rcx, &registers.r8,  &registers.r9};
    for (std::size_t i = 0; i < arguments.size(); ++i) *slots.at(i) = arguments.begin()[i];
    registers.rip = function;
    registers.rsp = ((registers.rsp - kBelowRedZone) & ~std::uint64_t{15}) - 8;
    registers.rax = 0;
    // Or the kernel would restart an interrupted system call at our address.
    registers.orig_rax = ~std::uint64_t{0};
    registers.eflags &= ~kDirectionFlag;
    // It returns to address 0, and that fault is our signal that it is done.
    trace(PTRACE_POKEDATA, pid_, registers.rsp, nullptr);
    trace(PTRACE_SETREGS, pid_, 0, &registers);
    resume(pid_);
    int status = waitForStop();
    for (; WSTOPSIG(status) != SIGSEGV; status = waitForStop())
        resume(pid_, isEventStop(status) ? 0 : WSTOPSIG(status));
    trace(PTRACE_GETREGS, pid_, 0, &registers);
    if (registers.rip != 0) throw Error("a call into its C library failed");
    return registers.rax;
}

void Tracee::write(std::uint64_t address, const void* data, std::size_t size) const {
    const iovec local{const_cast<void*>(data), size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    if (process_vm_writev(pid_, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(size)) {
        throw Error("its memory cannot be written: " + describeErrno(errno));
    }
}

} // namespace vramscope::injector
