#include "app/cli/capture/signals.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <new>

#include "capture/protocol/records.h"

namespace vramscope::cli::signals {
namespace {

std::atomic<int> interruptedBy = 0;
std::atomic<bool> triggered = false;
std::atomic<pid_t> launchedJob = 0;

/// When each signal last reached the witness: a process in our group that does nothing else. What it gets was
/// sent to the whole group, or to every process of a scheduler's job.
using Times = std::array<std::atomic<std::int64_t>, NSIG>;
Times* witnessed = nullptr;

bool jobGotItToo(int signal, pid_t job) {
    constexpr std::int64_t kNear = 50'000'000;
    if (witnessed == nullptr || getpgid(job) != getpgrp()) return false;
    for (const std::int64_t time = protocol::now(); protocol::now() < time + kNear; usleep(1000)) {
        if ((*witnessed)[signal].exchange(0) > time - 10 * kNear) return true;
    }
    return false;
}

void onSignal(int signal, siginfo_t* info, void*) {
    const int savedErrno = errno;
    interruptedBy = signal;
    // The terminal signals the job as well as us. Anyone who signals only us meant the job.
    const pid_t job = launchedJob;
    if (job != 0 && info->si_code != SI_KERNEL && !jobGotItToo(signal, job)) kill(job, signal);
    errno = savedErrno;
}

/// A launched job inherits the signals that we ignore, but not those that we handle. So with `keepIgnored`,
/// it gets them as it would without us.
void handle(std::initializer_list<int> signals, void (*handler)(int, siginfo_t*, void*), bool keepIgnored) {
    for (const int signal : signals) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) != 0 || (keepIgnored && action.sa_handler == SIG_IGN))
            continue;
        action.sa_sigaction = handler;
        action.sa_flags = SA_SIGINFO | SA_RESTART;
        sigaction(signal, &action, nullptr);
    }
}

void startWitness(std::initializer_list<int> signals) {
    void* shared = mmap(nullptr, sizeof(Times), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return;
    witnessed = new (shared) Times();
    const pid_t recorder = getpid();
    if (fork() != 0) return;
    prctl(PR_SET_NAME, "signal-witness");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    handle(
        signals, [](int signal, siginfo_t*, void*) { (*witnessed)[signal] = protocol::now(); }, false);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
    while (getppid() == recorder) pause();
    _exit(0);
}

void handleTheRest(int trigger) {
    handle(
        {SIGXFSZ, SIGPIPE}, [](int, siginfo_t*, void*) {}, true);
    if (trigger != 0)
        handle(
            {trigger}, [](int, siginfo_t*, void*) { triggered = true; }, false);
}

} // namespace

void handleForAttach(int trigger) {
    handle({SIGINT, SIGTERM}, onSignal, false);
    handle({SIGHUP}, onSignal, true);
    handleTheRest(trigger);
}

void handleForLaunch(int trigger) {
    const auto forwarded = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    startWitness(forwarded);
    handle(forwarded, onSignal, true);
    handleTheRest(trigger);
}

void forwardTo(pid_t job) {
    launchedJob = job;
}

void restoreDefaults() {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
}

int interruption() {
    return interruptedBy;
}

bool takeTrigger() {
    return triggered.exchange(false);
}

} // namespace vramscope::cli::signals
