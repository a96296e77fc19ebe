#include "core/analysis/hangs/standing.h"

#include <set>
#include "core/analysis/query/steps.h"
#include "core/base/text.h"
#include "core/torch/frames.h"
#include "core/torch/stalls.h"

namespace vramscope {
namespace {

/// A pause that comes round, such as one for a checkpoint, is no stall until it is this many times as long.
constexpr int kBeyondLongPauses = 3;

Duration thirdLongestStep(const Recording& recording) {
    std::array<Duration, 4> longest{};
    const auto consider = [&longest](Duration time) {
        longest.back() = time;
        std::ranges::sort(longest, std::greater<>());
    };
    for (const Step& step : recording.steps()) consider(step.range.duration());
    for (const Tally& tally : recording.tallies) consider(tally.longest);
    return longest[2];
}

Duration longestEarlierPause(const Recording& recording, const ThreadDump& latest) {
    // The first pause is the time that a job takes to start.
    const Timestamp firstWork =
        recording.operatorCount() > 0 ? recording.slices[recording.operatorAt(0)].start : 0;
    Duration longest = 0;
    for (const ThreadDump& dump : recording.threadDumps) {
        if (dump.time < latest.time - latest.quiet && dump.time > firstWork)
            longest = std::max(longest, dump.quiet);
    }
    return longest;
}

Duration stallLimitOf(const Recording& recording, const ThreadDump& dump, const Standing& standing) {
    Duration limit = kStallWithoutSteps, longPause = longestEarlierPause(recording, dump);
    if (standing.usualStep != kUnknown) {
        limit = stallLimitFor(standing.usualStep);
        longPause = thirdLongestStep(recording);
    } else if (standing.log && standing.log->longPause != kUnknown) {
        limit = kShortestStall;
        longPause = standing.log->longPause;
    }
    return std::max(limit, std::min(kBeyondLongPauses * longPause, kLatestStall));
}

bool isInTrainingLoop(const ThreadView& thread, const Standing& standing) {
    if (thread.loop == LoopKind::Trains) return true;
    if (!standing.trains || !thread.isMain) return false;
    if (thread.loop != LoopKind::Unread) return thread.loop == LoopKind::MayTrain;
    // Without its source, only a function's name tells a loop from a script that is done.
    return std::ranges::any_of(thread.frames, [](const Site& frame) {
        return homeOf(frame.file, frame.line) == FrameHome::Job &&
               contains(lowerCase(frame.function), "train");
    });
}

std::optional<std::size_t> workingThreadOf(const Standing& standing) {
    for (std::size_t i = 0; i < standing.threads.size() && standing.threads[i].worker == 0; ++i) {
        const ThreadView& thread = standing.threads[i];
        // A prompt, a debugger or a server's socket waits for someone, however deep in the work it is.
        if (thread.wait == ThreadWait::StandardInput || thread.wait == ThreadWait::Connection) {
            if (thread.isMain) return std::nullopt;
            continue;
        }
        const bool isInStep =
            thread.activity != Activity::Other && (thread.isMain || (thread.activity >= Activity::Forward &&
                                                                     thread.activity <= Activity::Optimizer));
        if (isInStep || isInTrainingLoop(thread, standing)) return i;
    }
    return std::nullopt;
}

/// What the earlier looks of the same pause add to the last.
void addEarlierLooks(const Recording& recording, const ThreadDump& latest, Standing& standing) {
    if (standing.threads.empty()) return;
    ThreadView& leading = standing.threads[standing.working.value_or(0)];
    std::set<std::pair<StringId, StringId>> functions;
    for (const ThreadState& row : recording.threads) {
        const Duration age = latest.time - recording.threadDumps[row.dump].time;
        if (row.worker != 0 || row.thread != leading.thread || age < 0) continue;
        if (row.stack && age < latest.quiet)
            functions.emplace(recording.stacks[row.stack].file, recording.stacks[row.stack].function);
        // It wakes every 5 ms to ask for the GIL, and on a busy machine is often caught doing so.
        if (age < latest.gilHeld && row.wait == ThreadWait::Gil && leading.wait == ThreadWait::Running &&
            !leading.holdsGil)
            leading.wait = ThreadWait::Gil;
    }
    standing.moves = functions.size() > 1;
}

} // namespace

const ThreadView* Standing::gilKeeper() const {
    constexpr Duration kKeptFrom = 2 * kSecond;
    const auto holder = std::ranges::find_if(
        threads, [](const ThreadView& each) { return each.holdsGil && each.worker == 0; });
    return holder != threads.end() && gilHeld >= kKeptFrom && leadingThread()->wait == ThreadWait::Gil
               ? &*holder
               : nullptr;
}

const ThreadView* Standing::stuckWorker() const {
    const ThreadView* leading = leadingThread();
    if (leading == nullptr || leading->wait == ThreadWait::Running) return nullptr;
    const auto weightOf = [leading](const ThreadView& thread) {
        if (thread.worker == 0 || !thread.isMain) return 0;
        if (thread.wait == ThreadWait::Stopped) return 3;
        // A command that the job has run and never waited for is a zombie too.
        if (thread.wait == ThreadWait::Ended)
            return thread.name.starts_with("python") || thread.name.starts_with("pt_") ? 2 : 0;
        const bool fetches =
            std::ranges::any_of(thread.frames, [](const Site& frame) { return isLoaderFetch(frame.file); });
        return fetches && leading->activity == Activity::LoadingData ? 1 : 0;
    };
    const ThreadView& worst = *std::ranges::max_element(threads, {}, weightOf);
    return weightOf(worst) > 0 ? &worst : nullptr;
}

std::optional<Standing> standingOf(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    if (metadata.isOfSeveralRanks()) return std::nullopt;
    Standing standing{metadata.rank.value_or(0), metadata.worldSize, recording.range.end};
    if (metadata.source.isCollectiveLog) {
        standing.isDump = standing.isStalled = true;
        standing.log = collectiveLogOf(recording, 0);
        return standing;
    }
    const ThreadDumpId id = leadingDump(recording);
    if (!id) return std::nullopt;
    const ThreadDump& dump = recording.threadDumps[id];
    standing.time = dump.time;
    standing.unixTime =
        std::clamp<std::int64_t>(metadata.startUnixNs.value_or(0), 0, INT64_MAX / 2) + dump.time;
    standing.threads = threadsAt(recording, id);
    standing.quiet = standing.waited = std::max<Duration>(0, dump.quiet);
    standing.gilHeld = dump.gilHeld;
    standing.log = collectiveLogOf(recording, dump.time - standing.quiet);

    const Column<Step>& steps = recording.steps();
    const bool hasTrained = !steps.empty() && steps[0].kind != StepKind::ModuleCall;
    standing.trains = dump.hasOptimizer || hasTrained || dump.usualStep != kUnknown;
    standing.usualStep =
        dump.usualStep != kUnknown ? dump.usualStep : medianStepTime(recording).value_or(kUnknown);
    standing.working = workingThreadOf(standing);
    addEarlierLooks(recording, dump, standing);
    // A rank that has done nothing since the attach has waited since its last collective.
    if (standing.log && standing.log->firstUnfinished() != nullptr && recording.slices.empty() &&
        standing.quiet >= kShortestStall / 2)
        standing.waited = std::max(standing.waited, standing.unixTime - standing.log->calls.back().calledAt);
    standing.isStalled = standing.waited >= stallLimitOf(recording, dump, standing);
    return standing;
}

} // namespace vramscope
