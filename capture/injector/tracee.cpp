#include "capture/injector/tracee.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "capture/injector/gvisor.h"
#include "capture/injector/interrupted_call.h"

namespace vramscope::injector {
namespace {

constexpr auto kPatience = std::chrono::seconds(10);

void require(bool ptraceHasWorked) {
    if (ptraceHasWorked) return;
    if (errno == ESRCH) throw ThreadEnded();
    throw Error("ptrace failed: " + describeErrno(errno));
}

void trace(__ptrace_request request, pid_t thread, std::uintptr_t address, const void* data) {
    require(ptrace(request, thread, address, data) == 0);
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
        std::optional<ThreadStatus> before;
        if (processor::kStopHidesCall) before.emplace(image.pid(), thread);
        stop();
        require(processor::getRegisters(thread_, registers_));
        trace(PTRACE_GETSIGMASK, thread_, sizeof signalMask_, &signalMask_);
        findSystemCall(before);
    } catch (const Error&) {
        ptrace(PTRACE_DETACH, thread_, 0, 0);
        throw;
    }
}

Tracee::~Tracee() {
    if (hasMadeCalls()) restoreState();
    // Under gVisor, even setting a running thread's registers to the same values has crashed jobs.
    if (hasMadeCalls() || hasNewSystemCall_) {
        // gVisor restarts a call only while a flag is set that our own calls clear. The job would see the
        // restart code.
        if (systemCall_ && isUnderGvisor()) processor::restartByHand(registers_);
        if (processor::setRegisters(thread_, registers_) && processor::mayBeRewound(registers_, image_))
            reenterRewoundCall();
    }
    if (hasOurSignalMask_) ptrace(PTRACE_SETSIGMASK, thread_, sizeof signalMask_, &signalMask_);
    ptrace(PTRACE_DETACH, thread_, 0, static_cast<std::uintptr_t>(heldSignal_));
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
    for (resume(thread_, std::exchange(heldSignal_, 0));;) {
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

// Returns false if the thread has stopped for another reason. The job's signals must be blocked.
bool Tracee::runToSystemCall() {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (trace(PTRACE_SYSCALL, thread_, 0, nullptr);;) {
        const auto status = waitBrieflyForStop();
        const bool isLate = std::chrono::steady_clock::now() > deadline;
        if (!status) {
            if (isLate) interrupt();
        } else if (!isEventStop(*status)) {
            if (WSTOPSIG(*status) != SIGTRAP) heldSignal_ = WSTOPSIG(*status);
            return heldSignal_ == 0;
        } else if (WSTOPSIG(*status) != SIGTRAP || isLate) {
            return false;
        } else {
            trace(PTRACE_SYSCALL, thread_, 0, nullptr); // One of our requests to stop was left over.
        }
    }
}

void Tracee::findSystemCall(const std::optional<ThreadStatus>& before) {
    // The stop itself is one sleep. After any other, the thread may be in a different call.
    const bool hasSleptOn =
        before && before->isAsleep() && ThreadStatus(image_.pid(), thread_).sleeps == before->sleeps + 1;
    const auto ended = processor::findSystemCall(
        {registers_, image_, hasSleptOn ? before->blockedIn : std::nullopt, isUnderGvisor()});
    if (!ended) return;
    systemCall_ = ended->call;
    systemCallResult_ = ended->result;
}

void Tracee::resumeWith(const SystemCall& call) {
    processor::prepareSystemCall(registers_, call);
    systemCall_ = call;
    systemCallResult_ = processor::kRestartUnlessHandlerRuns;
    hasNewSystemCall_ = true;
}

// Let go in front of its call, the thread would run a waiting signal's handler and then sleep on, though the
// signal should end the call. So it is let go inside. That wakes the call once, which a delicate one shows,
// and so such a call is entered only if a signal is waiting.
void Tracee::reenterRewoundCall() {
    try {
        const ThreadStatus now(image_.pid(), thread_);
        const bool hasSignal = (now.pendingSignals & now.handledSignals & ~signalMask_) != 0;
        const bool isRobust = systemCall_ && !hasNewSystemCall_ && !isDelicate(*systemCall_, image_.pid());
        if (heldSignal_ != 0 || !(hasSignal || isRobust)) return;
        blockSignals();
        runToSystemCall();
    } catch (const Error&) {
        // The thread has ended.
    }
}

// The job's signals wait until we are done, and the thread that we start inherits this mask. A blocked
// SIGSEGV would make the kernel drop the job's handler for it. A setuid() in another thread waits for
// this one to take glibc's signal, with a lock that pthread_create needs.
void Tracee::blockSignals() {
    constexpr int kGlibcSetIdSignal = 33;
    const std::uint64_t mask = ~(bitOf(SIGSEGV) | bitOf(kGlibcSetIdSignal));
    hasOurSignalMask_ = true;
    trace(PTRACE_SETSIGMASK, thread_, sizeof mask, &mask);
}

void Tracee::saveState() {
    const std::uint64_t errnoLocation = image_.libcFunction("__errno_location");
    require(processor::getVectorState(thread_, vectorState_));
    blockSignals();
    if (!hasNewSystemCall_ && processor::mayBeRewound(registers_, image_) && runToSystemCall())
        require(processor::postponeEnteredCall(thread_, registers_));

    // The thread may be about to read errno, which even a successful pthread_create can set.
    const std::uint64_t address = call(errnoLocation, {});
    if (image_.read(address, &errnoValue_, sizeof errnoValue_)) errnoAddress_ = address;
}

void Tracee::restoreState() {
    if (auto word = image_.read<std::uint64_t>(errnoAddress_)) {
        std::memcpy(&*word, &errnoValue_, sizeof errnoValue_);
        ptrace(PTRACE_POKEDATA, thread_, errnoAddress_, *word);
    }
    iovec vectors{vectorState_.bytes.data(), vectorState_.bytes.size()};
    ptrace(PTRACE_SETREGSET, thread_, vectorState_.set, &vectors);
}

std::uint64_t Tracee::call(std::uint64_t function, std::initializer_list<std::uint64_t> arguments,
                           std::uint64_t stackTop) {
    if (!hasMadeCalls()) saveState();
    processor::Registers registers = registers_;
    // The function returns to address 0, and that fault tells us that it is done.
    require(processor::prepareCall(thread_, registers, function, arguments, stackTop));
    require(processor::setRegisters(thread_, registers));
    runUntilFault();
    require(processor::getRegisters(thread_, registers));
    if (processor::programCounter(registers) != 0) throw Error("a call into its C library failed");
    return processor::returnedValue(registers);
}

std::uint64_t Tracee::install(std::string_view code, std::size_t dataBytes) {
    constexpr std::uint64_t kMinusOne = ~std::uint64_t{0}, kPage = processor::kLargestPage;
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
