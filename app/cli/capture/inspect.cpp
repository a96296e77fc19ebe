#include "app/cli/capture/inspect.h"

#include <sys/ioctl.h>

#include <deque>
#include <iostream>
#include <set>

#include "app/cli/capture/modes.h"
#include "app/cli/capture/rank_paths.h"
#include "app/cli/capture/scratch_folder.h"
#include "app/cli/capture/signals.h"
#include "app/cli/terminal/console.h"
#include "capture/host/session/attach.h"
#include "capture/host/session/rank_questions.h"
#include "capture/host/session/threads_only.h"
#include "core/present/words/notices.h"
#include "core/report/inspection.h"

namespace vramscope::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Watched = std::vector<std::unique_ptr<CaptureSession>>;

/// These leave time for the last census, within ten seconds.
constexpr auto kLongestWatch = 7500ms;
/// A job that has done nothing for this long has nothing more to show.
constexpr Duration kIdleAfter = 3 * kSecond;

bool isIdle(const CaptureSession& session) {
    const RecordingPtr recording = session.recording();
    const auto isStill = [](const auto& entry) {
        return entry.second.events.empty() ||
               entry.second.events.back().action >= MemoryAction::ExistingBlock;
    };
    return recording && recording->range.duration() > kIdleAfter && recording->slices.empty() &&
           recording->gpuWork.empty() && std::ranges::all_of(recording->memory, isStill);
}

/// Whether watching on would tell no more: the job hangs, or does nothing and is in the middle of nothing.
bool isSettled(const Watched& sessions, const std::vector<Inspection>& unattached) {
    std::deque<Standing> standings;
    std::vector<const Standing*> ranks;
    bool areIdle = true;
    for (const auto& session : sessions) {
        const RecordingPtr recording = session->recording();
        if (!recording) return false;
        areIdle = areIdle && isIdle(*session);
        if (!recording->threadDumps.empty() && recording->threadDumps.back().quiet < kSecond) return false;
        if (auto standing = standingOf(*recording))
            ranks.push_back(&standings.emplace_back(std::move(*standing)));
    }
    for (const Inspection& rank : unattached) {
        if (rank.standing) ranks.push_back(&*rank.standing);
    }
    const auto mayBeStuck = [](const Standing& rank) {
        return rank.working || rank.gilHeld > kSecond || (rank.log && rank.log->firstUnfinished() != nullptr);
    };
    const auto isClear = [](const Standing& rank) { return rank.quiet >= kIdleAfter; };
    return (areIdle && std::ranges::none_of(standings, mayBeStuck)) ||
           (std::ranges::all_of(standings, isClear) && hangOf(ranks));
}

void watch(const Watched& sessions, const std::vector<Inspection>& unattached,
           std::optional<Clock::time_point> deadline) {
    constexpr int kPollsForEachLook = 10;
    for (int polls = 0; !std::ranges::all_of(sessions, &CaptureSession::isFinished); ++polls) {
        if (signals::interruption() != 0 ||
            (deadline && (Clock::now() > *deadline ||
                          (polls % kPollsForEachLook == 0 && isSettled(sessions, unattached))))) {
            for (const auto& session : sessions) session->requestDetach();
        }
        usleep(10'000);
    }
}

Screen screenOfOutput() {
    constexpr unsigned short kFewestColumns = 60, kMostColumns = 160, kFewestLines = 24, kMostLines = 40;
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {};
    return {std::clamp(size.ws_col, kFewestColumns, kMostColumns),
            std::clamp(size.ws_row, kFewestLines, kMostLines)};
}

/// The screen itself says that a job was idle, that CPU totals are estimates and why there is no census. It
/// has no use for kernels.
void sayWhatIsMissing(const std::vector<Inspection>& ranks) {
    std::set<std::string> said;
    for (const Inspection& rank : ranks) {
        for (const auto& [topic, notices] : rank.recording->metadata.notices) {
            const bool isNoNews = topic == notice::kEmpty || topic == notice::kCpuEstimate ||
                                  notices[0].code == "cuda_unused" ||
                                  (topic == notice::kCensus && rank.recording->censuses.empty()) ||
                                  (notices[0].code == "cpu_borrowed" && !rank.recording->censuses.empty());
            if (const std::string text = noticeOn(*rank.recording, topic);
                !isNoNews && said.insert(text).second)
                note(text);
        }
    }
}

} // namespace

int inspect(pid_t pid, CaptureOptions options, bool asJson, bool showsAllThreads) {
    const Clock::time_point start = Clock::now();
    signals::handleForAttach(0);
    const bool keepsFiles = !options.outputPath.empty();
    std::optional<ScratchFolder> scratch;
    Destination destination(keepsFiles ? options.outputPath : scratch.emplace().path());
    requireWholeOutput(destination);
    std::vector<ProcessInfo> processes = pid == getppid() ? std::vector<ProcessInfo>() : ranksStartedBy(pid);
    askForRanks(processes);
    const bool areRanks = !processes.empty();
    if (!areRanks) processes = {requireAttachable(pid)};

    RankPaths paths(destination.localPath());
    Watched sessions;
    std::vector<Inspection> ranks;
    options.watchesForLeaks = false; // The two censuses at its ends are near enough.
    for (const ProcessInfo& process : processes) {
        try {
            if (process.isSuspended) requireAttachable(process.pid);
            options.outputPath = paths.take(process.rank.value_or(0), areRanks);
            sessions.emplace_back(CaptureSession::attach(process, options))
                ->requestCensus(CensusReason::Attach);
        } catch (const Error& error) {
            // A rank that takes no agent may be the very one that the others wait for.
            if (!areRanks || (sessions.empty() && !process.isSuspended && &process == &processes.back()))
                throw;
            ranks.push_back(inspectionOf(threadsOnly(process, error.what())));
        }
    }
    watch(sessions, ranks, options.duration ? std::nullopt : std::optional(start + kLongestWatch));

    bool isWhole = true;
    for (const auto& session : sessions) {
        for (const std::string& problem : {session->failure(), keepsFiles ? session->fileProblem() : ""}) {
            if (!problem.empty()) say(problem);
            isWhole = isWhole && problem.empty();
        }
        const RecordingPtr recording = session->recording();
        if (!recording) continue;
        ranks.push_back(inspectionOf(recording));
        if (keepsFiles && session->fileProblem().empty()) destination.deliver(session->filePath());
    }
    if (ranks.empty()) return kFailed;
    std::ranges::stable_sort(ranks, {}, [](const Inspection& rank) { return rank.recording->metadata.rank; });
    Screen screen = screenOfOutput();
    screen.showsAllThreads = showsAllThreads;
    if (!asJson) sayWhatIsMissing(ranks);
    std::cout << (asJson ? inspectionJson(ranks) : inspectionText(ranks, screen)) << std::flush;
    return destination.finish() && isWhole ? kDone : kFailed;
}

} // namespace vramscope::cli
