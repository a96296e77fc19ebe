#include <filesystem>

#include "app/cli/capture/files.h"
#include "app/cli/capture/modes.h"
#include "app/cli/capture/signals.h"
#include "app/cli/commands.h"
#include "capture/host/session/process_chooser.h"
#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "core/formats/vrs/writer.h"

namespace vramscope::cli {
namespace {

bool namesFolder(const std::string& path) {
    std::error_code ignored;
    return path.ends_with('/') || (!path.ends_with(".vrs") && std::filesystem::is_directory(path, ignored));
}

/// Tries the chosen path again, since space may have been freed, and then the temporary folder.
bool rescue(const Recording& recording, const std::string& path) {
    std::error_code ignored;
    const std::string fallback =
        std::filesystem::temp_directory_path(ignored) /
        ("vramscope-" + std::to_string(recording.metadata.pid.value_or(getpid())) + ".vrs");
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

class Sessions {
public:
    Sessions(const CaptureRequest& request, Destination& destination, bool areAttached)
        : request_(request), destination_(destination), areAttached_(areAttached) {}

    /// `start` makes the session from its options.
    template <class Start>
    void add(std::optional<std::int64_t> rank, bool isOneOfSeveral, const Start& start) {
        CaptureOptions options = request_.capture;
        options.outputPath = pathFor(rank.value_or(0), isOneOfSeveral);
        sessions_.emplace_back(start(options), options.outputPath);
    }

    /// Says what is new. True once all have finished.
    bool poll() {
        bool areLive = true;
        bool areFinished = true;
        for (const auto& [session, path] : sessions_) {
            if (areAttached_ && signals::interruption() != 0) session->requestDetach();
            areFinished = areFinished && session->isFinished();
            areLive = areLive && session->recording();
        }
        if (!areLive || sessions_.empty()) return areFinished;
        if (request_.printsJson && !std::exchange(hasPrintedStart_, true)) printEvent("recording");
        for (const auto& [session, path] : sessions_) sayNews(*session);
        return areFinished;
    }

    /// Says how it went.
    bool conclude() {
        if (sessions_.empty()) sayNothingWasRecorded(request_);
        bool areWhole = !sessions_.empty();
        for (const auto& [session, path] : sessions_) areWhole = conclude(*session, path) && areWhole;
        return areWhole;
    }

    bool wait() {
        while (!poll()) usleep(10'000);
        return conclude();
    }

private:
    std::string pathFor(std::int64_t rank, bool isOneOfSeveral) {
        std::string stem = destination_.localPath();
        const std::string name = "rank" + std::to_string(rank);
        if (namesFolder(stem) ||
            (isOneOfSeveral && !stem.ends_with(".vrs") && !std::filesystem::exists(stem))) {
            requireFolder(stem);
            stem = std::filesystem::path(stem) / name;
        } else if ((rank == 0 || !isOneOfSeveral) && paths_.insert(stem).second) {
            return stem;
        } else {
            stem = stem.substr(0, stem.ends_with(".vrs") ? stem.rfind('.') : stem.size()) + "_" + name;
        }
        std::string path = stem + ".vrs"; // A rank that torchrun starts again gets another.
        for (int run = 2; !paths_.insert(path).second; ++run)
            path = stem + "_" + std::to_string(run) + ".vrs";
        return path;
    }

    void sayOnce(const std::string& text) {
        if (said_.insert(text).second) say(text);
    }

    void sayNews(const CaptureSession& session) {
        const RecordingPtr recording = session.recording();
        if (greeted_.insert(&session).second)
            say("recording " + titleOf(*recording) + (areAttached_ ? " (Ctrl-C detaches)" : ""));
        if (!session.fileProblem().empty())
            sayOnce(session.fileProblem() + " The capture goes on in memory.");
        if (request_.capture.steps && recording->steps().empty() &&
            recording->range.duration() > 10 * kSecond) {
            sayOnce(
                "no step has ended yet. Steps need an optimizer or, except at --level memory, module calls. "
                "For other jobs use --duration.");
        }
    }

    bool conclude(const CaptureSession& session, const std::string& path) {
        const RecordingPtr recording = session.recording();
        if (!session.failure().empty()) say(session.failure());
        if (!recording) return false;
        for (const std::string& warning : warningsOf(*recording)) sayOnce("note: " + warning);
        const bool isInPlace = session.fileProblem().empty() && session.failure().empty();
        if (!isInPlace && !rescue(*recording, path)) return false;
        destination_.deliver(
            path, remarkOn(*recording) +
                      (isInPlace ? ", " + formatBytes(static_cast<std::int64_t>(session.fileBytes())) : ""));
        return writeExtras(*recording, path, request_.extras, destination_) &&
               recording->noticeOn(notice::kConnection).empty();
    }

    const CaptureRequest& request_;
    Destination& destination_;
    bool areAttached_;
    bool hasPrintedStart_ = false;
    std::vector<std::pair<std::unique_ptr<CaptureSession>, std::string>> sessions_;
    std::set<std::string> paths_, said_;
    std::set<const CaptureSession*> greeted_;
};

} // namespace

void requireWholeOutput(const Destination& destination) {
    if (namesFolder(destination.localPath())) return requireFolder(destination.localPath());
    const OutputFile probe(destination.localPath());
}

bool attachWhole(const std::vector<ProcessInfo>& processes, bool areRanks, const CaptureRequest& request,
                 Destination& destination) {
    Sessions sessions(request, destination, true);
    for (const ProcessInfo& process : processes) {
        sessions.add(process.rank, areRanks, [&](const CaptureOptions& options) {
            return CaptureSession::attach(process.pid, options);
        });
    }
    return sessions.wait();
}

bool attachWhole(const Remote& remote, pid_t pid, const CaptureRequest& request, Destination& destination) {
    auto source = std::make_unique<RemoteReceiver>(remote, pid, request.capture.level, request.capture.steps);
    Sessions sessions(request, destination, true);
    sessions.add(source->store().metadata().rank, false, [&](const CaptureOptions& options) {
        return CaptureSession::adopt(std::move(source), options);
    });
    return sessions.wait();
}

bool followWhole(Launch& launch, const CaptureRequest& request, Destination& destination) {
    ProcessChooser chooser(launch, request.capture.level, request.ranks);
    Sessions sessions(request, destination, false);
    RankCheck rankCheck;
    for (bool isOver = false; !isOver;) {
        const bool hasEnded = launch.job().poll().has_value();
        if (hasEnded) signals::forwardTo(0);
        std::unique_ptr<Receiver> receiver = chooser.next(hasEnded);
        rankCheck.look(launch, request.ranks);
        isOver = sessions.poll() && hasEnded && !receiver;
        if (!receiver) continue;
        const Metadata& metadata = receiver->store().metadata();
        const std::string& output = request.capture.outputPath;
        if (metadata.worldSize > 1 && metadata.pid == launch.job().pid() && !namesFolder(output) &&
            !contains(output, std::to_string(metadata.rank.value_or(0))))
            say("note: if the other ranks' recorders are also given " + output +
                ", they will replace it. Give them a folder, ending in /.");
        try {
            sessions.add(metadata.rank, metadata.worldSize > 1 && metadata.pid != launch.job().pid(),
                         [&](const CaptureOptions& options) {
                             return CaptureSession::adopt(std::move(receiver), options);
                         });
        } catch (const Error& error) {
            say(std::string(error.what()) + " The job runs on.");
        }
    }
    launch.stopListening();
    return sessions.conclude();
}

} // namespace vramscope::cli
