#include "core/analysis/memory/failed_attempts.h"

#include <span>

#include "core/torch/frames.h"

namespace vramscope {
namespace {

struct Line {
    StringId file, function;
    std::int32_t number;
    bool operator==(const Line&) const = default;
};

/// Outermost first. Native frames fall between these differently from stack to stack.
std::vector<Line> pythonLinesOf(const Recording& recording, StackId stack) {
    std::vector<Line> lines;
    for (; stack; stack = recording.stacks[stack].parent) {
        const StackNode& frame = recording.stacks[stack];
        if (isPythonFrame(recording.text(frame.file), frame.line))
            lines.push_back({frame.file, frame.function, frame.line});
    }
    std::ranges::reverse(lines);
    return lines;
}

} // namespace

const HolderTally& FailedAttempts::leftAt(MemoryEventId oom) {
    if (last_) addBlocksOf(last_, oom);
    for (const MemoryEventId block : alive_.takeFreedBy(oom.index())) left_.remove(block);
    beforeLast_ = std::exchange(last_, oom);
    return left_;
}

void FailedAttempts::dropAll() {
    for (const MemoryEventId block : alive_.takeAll()) left_.remove(block);
}

void FailedAttempts::addBlocksOf(MemoryEventId failure, MemoryEventId retry) {
    const MemoryEvent failed = memory_.events[failure], retried = memory_.events[retry];
    const Column<Step>& steps = recording_.stepsOf(StepKind::Optimizer);
    const auto stepsBefore = [&steps](Timestamp time) {
        return steps.partitionPoint([time](const Step& step) { return step.range.end <= time; });
    };
    // After a whole step, the job has got over it.
    if (stepsBefore(failed.time) != stepsBefore(retried.time)) return dropAll();

    // The attempt began with its forward pass.
    const Column<Phase>& phases = recording_.phases;
    std::size_t phase =
        phases.partitionPoint([&](const Phase& each) { return each.range.start <= failed.time; });
    if (phase > 1 && phases[phase - 1].kind == PhaseKind::Backward) --phase;
    const bool isInPass =
        phase > 0 && phases[phase - 1].kind == PhaseKind::Forward && recording_.hasStepsFor(memory_.space);
    const Timestamp passStart = isInPass ? phases[phase - 1].range.start : kNever;
    // Or earlier, with the call in `try`: that is where the two stacks part, if the retry calls the same
    // again.
    const std::vector<Line> first = pythonLinesOf(recording_, failed.stack),
                            second = pythonLinesOf(recording_, retried.stack);
    const auto [tried, again] = std::ranges::mismatch(first, second);
    const bool callsAgain = first.end() - tried > 1 &&
                            std::any_of(again, second.end(), [callee = *(tried + 1)](const Line& line) {
                                return line.file == callee.file && line.function == callee.function;
                            });
    const std::span call(first.begin(), callsAgain ? tried + 1 : first.begin());
    const Timestamp stepStart =
        stepsBefore(failed.time) > 0 ? steps[stepsBefore(failed.time) - 1].range.end : 0;

    for (std::size_t i = failure.index(); i-- > beforeLast_.raw();) {
        const MemoryEvent& block = memory_.events[i];
        if (block.time < stepStart) return;
        if (block.action != MemoryAction::Alloc) continue;
        if (block.time < passStart) {
            const std::vector<Line> lines = pythonLinesOf(recording_, block.stack);
            if (!callsAgain || lines.size() <= call.size() ||
                !std::equal(call.begin(), call.end(), lines.begin()))
                return;
        }
        if (memory_.endIndexOf(i) < retry.index()) continue;
        alive_.add(MemoryEventId(i));
        left_.add(MemoryEventId(i));
    }
}

} // namespace vramscope
