#include <unistd.h>

#include <csignal>
#include <filesystem>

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

/// Handlers, unlike ignored signals, are not inherited by a launched job.
void catchSignals() {
    const auto install = [](int signal, void (*handler)(int, siginfo_t*, void*)) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) != 0 || (signal == SIGHUP && action.sa_handler == SIG_IGN))
            return; // nohup
        action.sa_sigaction = handler;
        action.sa_flags = SA_SIGINFO | SA_RESTART;
        sigaction(signal, &action, nullptr);
    };
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) install(signal, onSignal);
    for (const int signal : {SIGXFSZ, SIGPIPE}) install(signal, [](int, siginfo_t*, void*) {});
}

void waitUntilFinished(CaptureSession& session, bool detachesOnSignal) {
    bool announced = false;
    bool warnedOfFile = false;
    for (; !session.isFinished(); usleep(10'000)) {
        if (interrupted && detachesOnSignal) session.requestDetach();
        if (const RecordingPtr recording = announced ? nullptr : session.recording()) {
            say("recording " + titleOf(*recording) + (detachesOnSignal ? " (Ctrl-C detaches)" : ""));
            announced = true;
        }
        if (!warnedOfFile && !session.fileProblem().empty()) {
            say(session.fileProblem() + " The capture goes on in memory.");
            warnedOfFile = true;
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
    catchSignals();
    const auto session = CaptureSession::attach(pid, options);
    waitUntilFinished(*session, true);
    return conclude(*session, options.outputPath) ? kDone : kFailed;
}

int record(const std::vector<std::string>& command, const CaptureOptions& options) {
    catchSignals();
    const auto session = CaptureSession::launch({command}, options);
    launchedJob = session->job()->pid();
    waitUntilFinished(*session, false);
    conclude(*session, options.outputPath);
    return session->job()->wait();
}

} // namespace vramscope::cli
