#include "capture/injector/tracee.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>

#include "capture/injector/gvisor.h"
#include "capture/injector/thread_status.h"

namespace vramscope::injector {
namespace {

constexpr std::uint64_t kNoSystemCall = ~std::uint64_t{0};
constexpr auto kPatience = std::chrono::seconds(10);

void trace(__ptrace_request request, pid_t thread, std::uintptr_t address, const void* data) {
    if (ptrace(request, thread, address, data) == 0) return;
    if (errno == ESRCH) throw ThreadEnded();
    throw Error("ptrace failed: " + describeErrno(errno));
}

void resume(pid_t thread, int signal = 0) {
    trace(PTRACE_CONT, thread, 0, reinterpret_cast<void*>(static_cast<std::uintptr_t>(signal)));
}

bool isEventStop(int status) {
    return status >> 16 == PTRACE_EVENT_STOP;
}

constexpr std::uint64_t bitOf(int signal) {
    return std::uint64_t{1} << (signal - 1);
}

/// Blocks the signal that announces each stop, so that it can be awaited with a timeout.
sigset_t holdBackStopSignal() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return signals;
}

} // namespace

Tracee::Tracee(pid_t thread, const TargetImage& image) : thread_(thread), image_(image) {
    if (ptrace(PTRACE_SEIZE, thread_, 0, 0) != 0) {
        // A thread that has ended but is still listed gives EPERM too.
        const bool isRefused = errno == EPERM || errno == EACCES;
        if (isRefused && !ThreadStatus(image.pid(), thread).hasEnded())
            throw NotPermitted("ptrace is not permitted");
        throw ThreadEnded();
    }
    try {
        stop();
        trace(PTRACE_GETREGS, thread_, 0, &registers_);
        trace(PTRACE_GETSIGMASK, thread_, sizeof signalMask_, &signalMask_);
        findSystemCall();
    } catch (const Error&) {
        ptrace(PTRACE_DETACH, thread_, 0, 0);
        throw;
    }
}

Tracee::~Tracee() {
    if (hasMadeCalls()) restoreState();
    // Under gVisor, even setting a running thread's registers to the same values has crashed jobs.
    if (hasMadeCalls() || hasNewSystemCall_) {
        if (systemCall_ && isUnderGvisor()) restartByHand();
        ptrace(PTRACE_SETREGS, thread_, 0, &registers_);
    }
    ptrace(PTRACE_DETACH, thread_, 0, 0);
}

std::optional<int> Tracee::waitBrieflyForStop() {
    constexpr timespec kBriefly{0, 20'000'000};
    static const sigset_t announcement = holdBackStopSignal();
    for (;;) {
        int status = 0;
        // We wait for any thread and not for an id, because a thread that calls exec takes the id of the
        // process.
        const pid_t thread = waitpid(-1, &status, __WALL | WNOHANG);
        if (thread > 0 && WIFSTOPPED(status)) {
            thread_ = thread;
            return status;
        }
        if (thread < 0 || thread == thread_) throw ThreadEnded();
        if (thread == 0 && sigtimedwait(&announcement, nullptr, &kBriefly) < 0) return std::nullopt;
    }
}

void Tracee::interrupt() const {
    // This fails only if the thread has ended or called exec, and the next wait says which.
    if (ptrace(PTRACE_INTERRUPT, thread_, 0, 0) != 0) ptrace(PTRACE_INTERRUPT, image_.pid(), 0, 0);
}

void Tracee::stop() {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    // We ask again and again, because a request can get lost in an exec or in the stop for a signal.
    for (interrupt(); std::chrono::steady_clock::now() < deadline;) {
        const auto status = waitBrieflyForStop();
        if (status && isEventStop(*status)) {
            if (WSTOPSIG(*status) == SIGTRAP) return;
            throw Error("it is suspended. Resume it (`fg` or `kill -CONT`) and try again");
        }
        interrupt();
        if (status) resume(thread_, WSTOPSIG(*status)); // The job's own signal.
    }
    throw Error("it has been stuck in the kernel for 10 s. Try again");
}

void Tracee::runUntilFault() {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (resume(thread_);;) {
        const auto status = waitBrieflyForStop();
        // The call may wait for a lock that this very thread holds, as with a malloc that we do not know.
        const bool isLate = std::chrono::steady_clock::now() > deadline;
        if (!status) {
            if (isLate) interrupt();
            continue;
        }
        if (WSTOPSIG(*status) == SIGSEGV) return;
        if (isEventStop(*status) && isLate) throw Error("its C library stayed locked for 10 s. Try again");
        resume(thread_, isEventStop(*status) ? 0 : WSTOPSIG(*status));
    }
}

void Tracee::findSystemCall() {
    // orig_rax alone does not tell. It outlives the call in a signal's handler, and everywhere under gVisor,
    // which also overwrites the instruction of a call that it has seen with one that faults.
    constexpr std::uint16_t kSyscall = 0x050f;
    constexpr std::uint8_t kGvisorFault = 0x06;
    const auto before = image_.read<std::uint16_t>(registers_.rip - kSyscallInstructionBytes).value_or(0);
    const bool followsCall = before == kSyscall || ((before & 0xff) == kGvisorFault && isUnderGvisor());
    const auto number = static_cast<std::int64_t>(registers_.orig_rax);
    if (number < 0 || !followsCall) return;
    const user_regs_struct& r = registers_;
    systemCall_ = SystemCall{number, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, r.rip};
}

void Tracee::resumeWith(const SystemCall& call) {
    user_regs_struct& r = registers_;
    const std::array slots{&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
    for (std::size_t i = 0; i < slots.size(); ++i) *slots[i] = call.arguments[i];
    r.orig_rax = static_cast<std::uint64_t>(call.number);
    r.rax = static_cast<std::uint64_t>(kRestartUnlessHandlerRuns);
    r.rip = call.returnAddress;
    systemCall_ = call;
    hasNewSystemCall_ = true;
}

// gVisor restarts a call only while a flag is set that our own calls clear. The job would see the restart
// code.
void Tracee::restartByHand() {
    switch (systemCallResult()) {
    case kRestartUnlessHandlerForbids:
    case kRestartAlways:
    case kRestartUnlessHandlerRuns:
        registers_.rax = registers_.orig_rax;
        break;
    case kRestartWithTimeLeft:
        registers_.rax = SYS_restart_syscall;
        break;
    default:
        return;
    }
    registers_.rip -= kSyscallInstructionBytes;
    registers_.orig_rax = kNoSystemCall;
}

void Tracee::saveState() {
    const std::uint64_t errnoLocation = image_.libcFunction("__errno_location");
    std::vector<char> state(64 << 10);
    iovec vectors{state.data(), state.size()};
    trace(PTRACE_GETREGSET, thread_, NT_X86_XSTATE, &vectors);
    state.resize(vectors.iov_len);
    vectorState_ = std::move(state);

    // The job's signals wait until we are done, and the thread that we start inherits this mask. A blocked
    // SIGSEGV would make the kernel drop the job's handler for it. A setuid() in another thread waits for
    // this one to take glibc's signal, with a lock that pthread_create needs.
    constexpr int kGlibcSetIdSignal = 33;
    const std::uint64_t mask = ~(bitOf(SIGSEGV) | bitOf(kGlibcSetIdSignal));
    trace(PTRACE_SETSIGMASK, thread_, sizeof mask, &mask);

    // The thread may be about to read errno, which even a successful pthread_create can set.
    const std::uint64_t address = call(errnoLocation, {});
    if (image_.read(address, &errnoValue_, sizeof errnoValue_)) errnoAddress_ = address;
}

void Tracee::restoreState() {
    if (auto word = image_.read<std::uint64_t>(errnoAddress_)) {
        std::memcpy(&*word, &errnoValue_, sizeof errnoValue_);
        ptrace(PTRACE_POKEDATA, thread_, errnoAddress_, *word);
    }
    iovec vectors{vectorState_.data(), vectorState_.size()};
    ptrace(PTRACE_SETREGSET, thread_, NT_X86_XSTATE, &vectors);
    ptrace(PTRACE_SETSIGMASK, thread_, sizeof signalMask_, &signalMask_);
}

std::uint64_t Tracee::call(std::uint64_t function, std::initializer_list<std::uint64_t> arguments,
                           std::uint64_t stackTop) {
    constexpr std::uint64_t kRedZone = 128;
    constexpr std::uint64_t kDirectionFlag = 0x400;
    if (!hasMadeCalls()) saveState();
    user_regs_struct registers = registers_;
    const std::array slots{&registers.rdi, &registers.rsi, &registers.rdx,
                           &registers.rcx, &registers.r8,  &registers.r9};
    for (std::size_t i = 0; i < arguments.size(); ++i) *slots.at(i) = arguments.begin()[i];
    registers.rip = function;
    registers.rsp = ((stackTop != 0 ? stackTop : registers.rsp - kRedZone) & ~std::uint64_t{15}) - 8;
    registers.rax = 0;
    // Otherwise the kernel would restart an interrupted call at our address.
    registers.orig_rax = kNoSystemCall;
    registers.eflags &= ~kDirectionFlag;
    // The function returns to address 0, and that fault tells us that it is done.
    trace(PTRACE_POKEDATA, thread_, registers.rsp, nullptr);
    trace(PTRACE_SETREGS, thread_, 0, &registers);
    runUntilFault();
    trace(PTRACE_GETREGS, thread_, 0, &registers);
    if (registers.rip != 0) throw Error("a call into its C library failed");
    return registers.rax;
}

std::uint64_t Tracee::install(std::string_view code, std::size_t dataBytes) {
    constexpr std::uint64_t kMinusOne = ~std::uint64_t{0};
    const std::uint64_t address =
        call(image_.libcFunction("mmap"),
             {0, kPage + dataBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, kMinusOne, 0});
    if (address == kMinusOne) throw Error("it has no memory to spare");
    write(address, code.data(), code.size());
    if (static_cast<int>(call(image_.libcFunction("mprotect"), {address, kPage, PROT_READ | PROT_EXEC})) != 0)
        throw Error("a security policy forbids it to run new code. Start it with `vramscope record`");
    return address;
}

// Unlike process_vm_writev, ptrace cannot write into the next program if another thread calls exec meanwhile.
void Tracee::write(std::uint64_t address, const void* data, std::size_t size) const {
    for (std::size_t at = 0; at < size; at += sizeof(std::uintptr_t)) {
        std::uintptr_t word = 0;
        std::memcpy(&word, static_cast<const char*>(data) + at, std::min(sizeof word, size - at));
        if (word != 0) trace(PTRACE_POKEDATA, thread_, address + at, reinterpret_cast<void*>(word));
    }
}

} // namespace vramscope::injector
