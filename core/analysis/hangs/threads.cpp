#include "core/analysis/hangs/threads.h"

#include "core/analysis/memory/site_finder.h"
#include "core/analysis/query/sampling.h"
#include "core/base/text.h"
#include "core/torch/frames.h"
#include "core/torch/frameworks.h"
#include "core/torch/stalls.h"

namespace vramscope {
namespace {

Activity activityOf(const std::vector<Site>& frames) {
    Activity found = Activity::Other;
    bool isInLibraries = true; // A pipeline's schedule calls the job's code, which then waits for no rank.
    for (const Site& frame : frames) {
        const unsigned marks = marksOfFrame(frame.file, frame.function);
        if ((marks & markOf(StageKind::Compilation)) != 0) return Activity::Compiling;
        if ((marks & markOf(StageKind::Saving)) != 0) return Activity::Saving;
        isInLibraries = isInLibraries && homeOf(frame.file, frame.line) == FrameHome::TorchOrPython;
        if (found != Activity::Other) continue;
        const FrameRole role = roleOfFrame(frame.file, withoutClass(frame.function));
        if (isInLibraries && contains(frame.file, "torch/distributed/") &&
            !contains(frame.file, "/elastic/") && !contains(frame.file, "/launcher/") &&
            !frame.file.ends_with("/run.py"))
            found = Activity::Distributed;
        if ((marks & markOf(StageKind::DataLoading)) != 0) found = Activity::LoadingData;
        if (role == FrameRole::Module) found = Activity::Forward;
        if (role == FrameRole::Backward) found = Activity::Backward;
        if (role == FrameRole::Optimizer) found = Activity::Optimizer;
    }
    return found;
}

} // namespace

std::vector<ThreadView> threadsAt(const Recording& recording, ThreadDumpId dump) {
    std::vector<ThreadView> threads;
    if (!dump) return threads;
    SiteFinder sites(recording, true);
    std::map<std::pair<std::int32_t, std::int32_t>, StringId> latestNames; // Python's own names come late.
    for (const ThreadState& row : recording.threads) {
        if (row.dump >= dump && recording.threadDumps[row.dump].space == recording.threadDumps[dump].space &&
            row.stack && !recording.text(row.name).starts_with("thread "))
            latestNames.try_emplace({row.worker, row.thread}, row.name);
    }
    for (const ThreadState& row : recording.threads) {
        if (row.dump != dump) continue;
        const StringId name = latestNames.try_emplace({row.worker, row.thread}, row.name).first->second;
        ThreadView& thread = threads.emplace_back(
            ThreadView{std::string(recording.text(name)), std::string(recording.text(row.waitsOn)),
                       std::string(row.op ? recording.text(recording.slices[row.op].name) : ""), row.worker,
                       row.thread, row.wait, row.loop, Activity::Other, row.isMain, row.holdsGil});
        const std::optional<Site> best =
            row.stack ? std::optional(sites[sites.indexOf({.stack = row.stack})]) : std::nullopt;
        for (StackId node = row.stack; node; node = recording.stacks[node].parent)
            thread.frames.push_back(siteOfFrame(recording, recording.stacks[node]));
        if (const auto own = std::find(thread.frames.begin(), thread.frames.end(), best);
            own != thread.frames.end())
            thread.own = static_cast<std::size_t>(own - thread.frames.begin());
        thread.activity = activityOf(thread.frames);
    }
    std::ranges::stable_sort(threads, {},
                             [](const ThreadView& each) { return std::pair(each.worker, !each.isMain); });
    return threads;
}

ThreadDumpId leadingDump(const Recording& recording, std::uint16_t process) {
    // A job whose wait has timed out still runs an operator or two as it fails.
    const Timestamp lastStep = process != 0 ? 0 : lastStepEnd(recording);
    ThreadDumpId last, quietest;
    for (std::size_t i = 0; i < recording.threadDumps.size(); ++i) {
        const ThreadDump& dump = recording.threadDumps[i];
        if (dump.space.process != process) continue;
        last = ThreadDumpId(i);
        if (dump.time > lastStep && dump.quiet >= kShortestStall &&
            (!quietest || dump.quiet > recording.threadDumps[quietest].quiet))
            quietest = last;
    }
    if (!recording.metadata.jobHasEnded || !quietest) return last;
    constexpr std::size_t kOperatorsWhileFailing = 10;
    const std::size_t later =
        recording.operatorCount() - recording.operatorsBefore(recording.threadDumps[quietest].time);
    return later <= kOperatorsWhileFailing ? quietest : last;
}

ThreadDumpId dumpNear(const Recording& recording, Timestamp time, std::uint16_t process) {
    ThreadDumpId found;
    for (std::size_t i = 0; i < recording.threadDumps.size(); ++i) {
        const ThreadDump& dump = recording.threadDumps[i];
        if (dump.space.process == process && (!found || dump.time <= time)) found = ThreadDumpId(i);
    }
    return found;
}

} // namespace vramscope
