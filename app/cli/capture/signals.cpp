#include "app/cli/capture/signals.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace vramscope::cli::signals {
namespace {

std::atomic<int> interruptedBy = 0;
std::atomic<bool> triggered = false;
std::atomic<pid_t> launchedJob = 0;

void onSignal(int signal, siginfo_t* info, void*) {
    interruptedBy = signal;
    // The terminal signals the job as well as us. Anyone else, such as a scheduler, meant the job.
    if (launchedJob != 0 && info->si_code != SI_KERNEL) kill(launchedJob, signal);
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
    handle({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}, onSignal, true);
    handleTheRest(trigger);
}

void forwardTo(pid_t job) {
    launchedJob = job;
}

int interruption() {
    return interruptedBy;
}

bool takeTrigger() {
    return triggered.exchange(false);
}

} // namespace vramscope::cli::signals
