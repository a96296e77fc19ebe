#include "core/analysis/findings/slow_steps.h"

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/python_lines.h"
#include "core/store/store.h"
#include "core/torch/frameworks.h"

namespace vramscope {
namespace {

TimeRange longestStepOf(const Tally& tally) {
    return {std::max<Timestamp>(0, tally.longestEnd - tally.longest),
            std::max<Timestamp>(0, tally.longestEnd)};
}

/// For the longest step of each tally, the stack at which the main thread was seen for the longest time.
std::vector<StackId> stacksDuring(const Recording& recording, const std::vector<const Tally*>& tallies) {
    std::int64_t mainThread = recording.metadata.pid.value_or(0);
    for (const ThreadState& thread : recording.threads) {
        if (thread.isMain && thread.worker == 0) mainThread = thread.thread;
    }
    std::map<std::pair<std::size_t, StackId>, Duration> times;
    for (const StackSample& sample : recording.samples) {
        const auto tally = std::ranges::lower_bound(tallies, sample.range.end, {}, &Tally::longestEnd);
        if (sample.worker == 0 && sample.thread == mainThread && tally != tallies.end())
            times[{tally - tallies.begin(), sample.stack}] += longestStepOf(**tally).overlap(sample.range);
    }
    std::vector<StackId> stacks(tallies.size());
    std::vector<Duration> longest(tallies.size());
    for (const auto& [key, time] : times) {
        if (time > longest[key.first])
            std::tie(longest[key.first], stacks[key.first]) = std::pair(time, key.second);
    }
    return stacks;
}

bool isInInterruption(const Recording& recording, StackId stack) {
    constexpr unsigned kMarks =
        markOf(StageKind::Evaluation) | markOf(StageKind::Saving) | markOf(StageKind::Compilation);
    for (; stack; stack = recording.stacks[stack].parent) {
        const StackNode& frame = recording.stacks[stack];
        if ((marksOfFrame(recording.text(frame.file), recording.text(frame.function)) & kMarks) != 0)
            return true;
    }
    return false;
}

void addSampled(SlowSteps& slow, const TimeExamination& exam) {
    const std::vector<StepTime>& steps = exam.steps;
    const Duration usual = stepNormOf(steps).usual;
    slow.usual = usual;
    for (std::size_t i = firstTypicalStep(exam.recording); i < steps.size(); ++i) {
        const StepTime& step = steps[i];
        if (!step.isSlow || !step.isWhole) continue;
        slow.lost += step.pace() - usual;
        if (slow.count++ > 0 && step.pace() <= slow.slowestPace) continue;
        slow.range = step.range;
        slow.slowest = stepNumber(exam.recording, i);
        slow.slowestPace = step.pace();
        slow.dataWait = 2 * step.dataWait > step.pace() - usual ? std::optional(step.dataWait) : std::nullopt;
    }
}

/// A tally's slow steps are excused together, by its longest.
void addTallied(SlowSteps& slow, const TimeExamination& exam) {
    const Recording& recording = exam.recording;
    slow.usual = medianStepTime(recording).value_or(0);
    const StepNorm norm{slow.usual, slow.usual};
    std::vector<const Tally*> tallies;
    for (const Tally& tally : recording.tallies) {
        if (tally.slowSteps > 0 && tally.longest > 0) tallies.push_back(&tally);
    }
    const std::vector<StackId> stacks = stacksDuring(recording, tallies);
    for (std::size_t i = 0; i < tallies.size(); ++i) {
        const Tally& tally = *tallies[i];
        const TimeRange step = longestStepOf(tally);
        const StackId stack = stacks[i];
        if (norm.excuseOf(recording, step, tally.longest) ||
            2 * pausedIn(recording, step) > tally.longest - slow.usual || isInInterruption(recording, stack))
            continue;
        slow.lost = std::min(slow.lost + tally.lost, Store::kMaxTime);
        slow.count = std::min(slow.count + tally.slowSteps, Store::kMaxTime);
        if (tally.longest <= slow.slowestPace) continue;
        slow.range = step;
        slow.slowest = stepsDoneAt(recording, tally.range.end) - tally.stepsAfterLongest;
        slow.slowestPace = tally.longest;
        slow.dataWait.reset();
        slow.wasSampled = false;
        slow.site = exam.siteOf(stack);
    }
    slow.steps = stepsDoneAt(recording) - 1;
    slow.measured = lastStepEnd(recording) - timeOfSteps(recording, 1);
}

} // namespace

std::vector<SlowSteps> SlowSteps::find(const TimeExamination& exam) {
    SlowSteps slow{exam.costing(0, {}, {})};
    addSampled(slow, exam);
    if (exam.recording.isSampled()) addTallied(slow, exam);
    // Single calls of a small model are as short as the system's own hiccups.
    constexpr Duration kLeastLostInCalls = 100 * kMillisecond;
    const Column<Step>& steps = exam.recording.steps();
    if (!matters(slow.lost, slow.measured) ||
        (!steps.empty() && steps[0].kind == StepKind::ModuleCall && slow.lost < kLeastLostInCalls))
        return {};
    slow.time = slow.range.value_or(TimeRange()).start;
    if (slow.wasSampled && !slow.dataWait && slow.range) {
        const auto line =
            leadingLine(pythonLinesOf(exam.recording, exam.waits, *slow.range), {LineTime::Part::Step});
        if (line && 2 * line->time > slow.slowestPace - slow.usual) slow.site = line->site;
    }
    return {slow};
}

} // namespace vramscope
