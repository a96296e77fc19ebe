#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "app/cli/commands.h"
#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "core/formats/vrs/writer.h"

namespace vramscope::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<pid_t> launchedJob = 0;

void onSignal(int signal, siginfo_t* info, void*) {
    interrupted = true;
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

/// A failed write should be an error, not our end.
void surviveFailedWrites() {
    handle(
        {SIGXFSZ, SIGPIPE}, [](int, siginfo_t*, void*) {}, true);
}

void waitUntilFinished(CaptureSession& session, const CaptureOptions& options) {
    const bool isAttached = session.job() == nullptr;
    std::set<std::string> said;
    const auto sayOnce = [&said](const std::string& text) {
        if (said.insert(text).second) say(text);
    };
    for (; !session.isFinished(); usleep(10'000)) {
        if (interrupted && isAttached) session.requestDetach();
        const RecordingPtr recording = session.recording();
        if (!recording) continue;
        sayOnce("recording " + titleOf(*recording) + (isAttached ? " (Ctrl-C detaches)" : ""));
        if (!session.fileProblem().empty())
            sayOnce(session.fileProblem() + " The capture goes on in memory.");
        if (options.steps && recording->steps().empty() && recording->range.duration() > 10 * kSecond) {
            sayOnce(
                "no step has ended yet. Steps need an optimizer or, except at --level memory, module calls. "
                "For other jobs use --duration.");
        }
    }
}

/// Tries the chosen path again, since space may have been freed, and then the temporary folder.
bool rescue(const Recording& recording, const std::string& path) {
    std::error_code ignored;
    const std::string fallback =
        std::filesystem::temp_directory_path(ignored) / ("vramscope-" + std::to_string(getpid()) + ".vrs");
    for (const std::string& place : {path, fallback}) {
        try {
            vrs::save(recording, place);
            say("the whole recording is in " + place);
            return place == path;
        } catch (const Error& error) {
            say(error.what());
        }
    }
    return false;
}

/// Says how it went. False if the file does not hold what was asked for.
bool conclude(const CaptureSession& session, const std::string& path) {
    const RecordingPtr recording = session.recording();
    if (!session.failure().empty()) say(session.failure());
    if (!recording) {
        if (session.failure().empty())
            say("nothing was recorded, because the command never loaded PyTorch or used CUDA.");
        return false;
    }
    sayWarnings(*recording);
    if (!session.fileProblem().empty() || !session.failure().empty()) return rescue(*recording, path);
    say("wrote " + path + ": " + formatDuration(recording->range.duration()) + ", " +
        formatCount(static_cast<std::int64_t>(recording->steps().size()), "step") + ", " +
        formatCount(static_cast<std::int64_t>(recording->eventCount()), "event") + ", " +
        formatBytes(static_cast<std::int64_t>(session.fileBytes())));
    return true;
}

} // namespace

int attach(pid_t pid, const CaptureOptions& options) {
    surviveFailedWrites();
    handle({SIGINT, SIGTERM}, onSignal, false);
    handle({SIGHUP}, onSignal, true);
    const auto session = CaptureSession::attach(pid, options);
    waitUntilFinished(*session, options);
    return conclude(*session, options.outputPath) ? kDone : kFailed;
}

int record(const std::vector<std::string>& command, const CaptureOptions& options) {
    surviveFailedWrites();
    handle({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}, onSignal, true);
    const auto session = CaptureSession::launch({command}, options);
    launchedJob = session->job()->pid();
    waitUntilFinished(*session, options);
    conclude(*session, options.outputPath);
    return session->job()->wait();
}

} // namespace vramscope::cli
