#include <filesystem>

#include "app/cli/capture/commands.h"
#include "app/cli/capture/files.h"
#include "app/cli/capture/modes.h"
#include "app/cli/capture/rank_paths.h"
#include "app/cli/capture/signals.h"
#include "app/cli/terminal/console.h"
#include "capture/host/session/process_chooser.h"
#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/views/headlines.h"
#include "core/present/words/notices.h"

namespace vramscope::cli {
namespace {

constexpr const char* kGoesOn = " The capture goes on in memory.";

/// Tries the chosen path again, since space may have been freed, and then the temporary folder. Returns the
/// path if it is in the chosen folder.
std::optional<std::string> rescue(const Recording& recording, const std::string& path,
                                  std::optional<OutputFile::Time> sparesSince) {
    std::error_code ignored;
    const std::string fallback =
        std::filesystem::temp_directory_path(ignored) /
        ("vramscope-" + std::to_string(recording.metadata.pid.value_or(getpid())) + ".vrs");
    for (const std::string& place : {path, fallback}) {
        try {
            const std::string saved = saveRecording(recording, place, sparesSince);
            say("the whole recording is in " + saved);
            return place == path ? std::optional(saved) : std::nullopt;
        } catch (const Error& error) {
            say(error.what());
        }
    }
    return std::nullopt;
}

class Sessions {
public:
    Sessions(const CaptureRequest& request, Destination& destination, bool areAttached)
        : request_(request), destination_(destination), areAttached_(areAttached) {}

    /// `start` makes the session from its options.
    template <class Start>
    void add(std::optional<std::int64_t> rank, bool isOneOfSeveral, const Start& start) {
        CaptureOptions options = request_.capture;
        options.outputPath = paths_.take(rank.value_or(0), isOneOfSeveral);
        sessions_.push_back({start(options), options.outputPath, rank.value_or(0), isOneOfSeveral});
    }

    /// Says what is new. True once all have finished.
    bool poll() {
        bool areLive = true;
        bool areFinished = true;
        for (const Entry& entry : sessions_) {
            if (areAttached_ && signals::interruption() != 0) entry.session->requestDetach();
            areFinished = areFinished && entry.session->isFinished();
            areLive = areLive && entry.session->recording();
        }
        if (!areLive || sessions_.empty()) return areFinished;
        if (request_.printsJson && !std::exchange(hasPrintedStart_, true)) printEvent("recording");
        for (const Entry& entry : sessions_) sayNews(*entry.session);
        return areFinished;
    }

    /// Delivers the files and says how each capture went. Returns whether all of them are whole.
    bool conclude() {
        if (sessions_.empty()) sayNothingWasRecorded(request_);
        bool areWhole = !sessions_.empty();
        settlePaths();
        for (const Entry& entry : sessions_) areWhole = conclude(*entry.session, entry.path) && areWhole;
        return areWhole;
    }

    bool wantsTrainer() const { return sessions_.size() == 1 && startsWithPlaceholder(); }

    bool wait() {
        while (!poll()) usleep(10'000);
        return conclude();
    }

private:
    struct Entry {
        std::unique_ptr<CaptureSession> session;
        std::string path;
        std::int64_t rank;
        bool isOneOfSeveral;
    };

    bool startsWithPlaceholder() const {
        const RecordingPtr recording = sessions_.front().session->recording();
        return recording && hasOnlyMadeTensors(*recording);
    }

    /// A launcher that has loaded data is recorded until a process that trains turns up.
    bool dropPlaceholder() {
        if (areAttached_ || sessions_.size() < 2 || !startsWithPlaceholder()) return false;
        const CaptureSession& session = *sessions_.front().session;
        note(titleOf(*session.recording()) + " only made tensors, so its recording is not kept.");
        if (session.ownsFilePath() && std::filesystem::is_regular_file(session.filePath()))
            unlink(session.filePath().c_str());
        sessions_.erase(sessions_.begin());
        return true;
    }

    /// A process may do its first work before torch.distributed has given it a rank, or before the others
    /// start.
    void settlePaths() {
        bool hasChanged = dropPlaceholder();
        for (Entry& entry : sessions_) {
            const RecordingPtr recording = entry.session->recording();
            if (!recording) continue;
            const std::int64_t rank = recording->metadata.rank.value_or(entry.rank);
            const bool isOneOfSeveral =
                entry.isOneOfSeveral || (recording->metadata.worldSize > 1 && sessions_.size() > 1);
            hasChanged |= std::exchange(entry.rank, rank) != rank;
            hasChanged |= std::exchange(entry.isOneOfSeveral, isOneOfSeveral) != isOneOfSeveral;
        }
        if (!hasChanged) return;
        // The files move aside first, because one's new path may be another's old one, or may have to become
        // a folder.
        for (const Entry& entry : sessions_) entry.session->moveFile(entry.session->filePath() + ".moved");
        paths_ = RankPaths(destination_.localPath());
        for (Entry& entry : sessions_) {
            entry.path = paths_.take(entry.rank, entry.isOneOfSeveral);
            entry.session->moveFile(entry.path);
        }
    }

    /// Whether `text` has yet to be said. Several ranks, or several polls, often have the same to say.
    bool isNew(const std::string& text) { return said_.insert(text).second; }
    void sayOnce(const std::string& text) {
        if (isNew(text)) say(text);
    }
    void noteOnce(const std::string& text) {
        if (isNew(text)) note(text);
    }

    void sayNews(const CaptureSession& session) {
        const RecordingPtr recording = session.recording();
        if (greeted_.insert(&session).second)
            inform("recording " + titleOf(*recording) + (areAttached_ ? " (Ctrl-C detaches)" : ""));
        if (!session.fileProblem().empty()) sayOnce(session.fileProblem() + kGoesOn);
        // Most jobs end a step sooner, so the user may be waiting for steps that will never be found.
        constexpr Duration kLongForAStep = 10 * kSecond;
        if (request_.capture.steps && recording->steps().empty() &&
            recording->range.duration() > kLongForAStep) {
            sayOnce(
                "no step has ended yet. Steps need an optimizer or, except at --level memory, module calls. "
                "For other jobs use --duration.");
        }
    }

    bool conclude(const CaptureSession& session, const std::string& wanted) {
        const RecordingPtr recording = session.recording();
        if (!session.failure().empty()) say(session.failure());
        if (!recording) return false;
        for (const std::string& warning : warningsOf(*recording)) noteOnce(warning);
        if (areAttached_ && recording->metadata.hasKernels && !request_.capture.finalizesCupti &&
            session.state() == CaptureSession::State::Detached)
            noteOnce(
                "CUPTI stays loaded in the job, which is reported to slow some jobs. `vramscope selftest` "
                "measures that, and `attach --finalize-cupti` shuts it down.");
        const bool isInPlace = session.fileProblem().empty() && session.failure().empty();
        if (!session.fileProblem().empty() && !said_.contains(session.fileProblem() + kGoesOn))
            say(session.fileProblem());
        const auto saved = isInPlace                ? session.filePath()
                           : session.ownsFilePath() ? rescue(*recording, session.filePath(), std::nullopt)
                                                    : rescue(*recording, wanted, request_.capture.requested);
        if (!saved) return false;
        const std::string& path = *saved;
        if (path != wanted)
            note("something else has written " + wanted +
                 " meanwhile, so this recording takes another name.");
        destination_.deliver(
            path, remarkOn(*recording) +
                      (isInPlace ? ", " + formatBytes(static_cast<std::int64_t>(session.fileBytes())) : ""));
        return writeExtras(*recording, path, request_.extras, destination_) &&
               !recording->metadata.notices.contains(notice::kConnection);
    }

    const CaptureRequest& request_;
    Destination& destination_;
    bool areAttached_;
    bool hasPrintedStart_ = false;
    std::vector<Entry> sessions_;
    RankPaths paths_{destination_.localPath()};
    std::set<std::string> said_;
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
        sessions.add(process.rank, areRanks,
                     [&](const CaptureOptions& options) { return CaptureSession::attach(process, options); });
    }
    return sessions.wait();
}

bool attachWhole(const Remote& remote, pid_t pid, const CaptureRequest& request, Destination& destination) {
    auto source = std::make_unique<RemoteReceiver>(remote, pid, request.capture);
    Sessions sessions(request, destination, true);
    sessions.add(source->store().metadata().rank, false, [&](const CaptureOptions& options) {
        return CaptureSession::adopt(std::move(source), options);
    });
    return sessions.wait();
}

bool followWhole(Launch& launch, const CaptureRequest& request, Destination& destination) {
    ProcessChooser chooser(launch, request.capture, request.ranks);
    Sessions sessions(request, destination, false);
    RankCheck rankCheck;
    for (bool isOver = false; !isOver;) {
        const bool hasEnded = launch.job().poll().has_value();
        if (hasEnded) signals::forwardTo(0);
        chooser.setWantsTrainer(sessions.wantsTrainer());
        std::unique_ptr<Receiver> receiver = chooser.next(hasEnded);
        rankCheck.look(launch, request.ranks);
        isOver = sessions.poll() && hasEnded && !receiver;
        if (!receiver) continue;
        const Metadata& metadata = receiver->store().metadata();
        const std::string& output = request.capture.outputPath;
        if (metadata.worldSize > 1 && metadata.pid == launch.job().pid() && !namesFolder(output) &&
            !contains(output, std::to_string(metadata.rank.value_or(0))))
            note("if the other ranks' recorders are also given " + output +
                 ", their files get numbers that are not their ranks. Give them a folder, ending in /.");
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
    if (const auto count = std::ssize(chooser.trainersLeftOut()); count > 0)
        note(formatCount(count) +
             " more of the command's processes trained, with no rank of their own, and " +
             (count == 1 ? "was" : "were") + " not recorded. Windows (--every) take them all.");
    return sessions.conclude();
}

} // namespace vramscope::cli
