#include "core/ingest/stack_phases.h"

#include "core/ingest/phase_detector.h"
#include "core/ingest/stage_detector.h"
#include "core/ingest/step_detector.h"
#include "core/torch/frames.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

class PhaseFinder {
public:
    PhaseFinder(Store& store, const SpaceMemory& memory)
        : recording_(store.current()),
          memory_(memory),
          stacks_(recording_),
          phases_(store),
          steps_(store),
          stages_(store, stacks_) {}

    void run(bool sawJobStart) {
        if (sawJobStart) steps_.markJobStart();
        readRanges();
        const auto any = [this](const auto& test) {
            for (std::size_t i = 0; i < recording_.stacks.size(); ++i) {
                if (test(stacks_.factsOf(StackId(i)))) return true;
            }
            return false;
        };
        hasBackwardThread_ = any([](const StackFacts& facts) { return facts.startsAtProgram; }) &&
                             (!optimizerRanges_.empty() || any([](const StackFacts& facts) {
                                 return facts.role >= FrameRole::Optimizer;
                             }));
        for (const MemoryEvent& event : memory_.events) {
            if (event.action == MemoryAction::Alloc) {
                passRanges(event.time);
                onAllocation(event.time, event.stack);
            } else if (event.action == MemoryAction::OutOfMemory) {
                stages_.onWork(thread_, event.time, event.stack);
            } else if (last_ == FrameRole::Module && event.origin) {
                onFree(event.stack, event.origin);
            }
        }
        passRanges(kNever);
        endUnannotatedOptimizer();
        phases_.onIdle();
        steps_.onIdle();
        steps_.finish();
        stages_.interrupt(recording_.range.end);
    }

    /// An optimizer that allocates only its state shows in the first step alone.
    bool sawOptimizerOnlyOnce() const { return optimizerRanges_.empty() && optimizerRuns_ == 1; }

private:
    void readRanges() {
        for (std::size_t i = 0; i < recording_.slices.size(); ++i) {
            const std::string_view name = recording_.text(recording_.slices[i].name);
            const TimeRange range = recording_.rangeOf(SliceId(i));
            if (name.starts_with(kProfilerStepPrefix)) steps_.onProfilerStep(range);
            if (name.starts_with(kOptimizerStepPrefix) &&
                (optimizerRanges_.empty() || recording_.rangeOf(optimizerRanges_.back()).end <= range.start))
                optimizerRanges_.emplace_back(i);
        }
    }

    void beginOptimizer(Timestamp time, std::uint64_t optimizer) {
        phases_.onOptimizerBegin(time);
        steps_.onOptimizerBegin(optimizer);
        last_ = FrameRole::Optimizer;
        expectsBackward_ = false;
    }

    void endOptimizer(Timestamp time) {
        phases_.onOptimizerEnd(time);
        steps_.onOptimizerEnd(time);
    }

    /// Each range has two edges.
    void passRanges(Timestamp until) {
        for (; nextEdge_ < 2 * optimizerRanges_.size(); ++nextEdge_) {
            const SliceId slice = optimizerRanges_[nextEdge_ / 2];
            const bool isStart = nextEdge_ % 2 == 0;
            const Timestamp time = isStart ? recording_.rangeOf(slice).start : recording_.rangeOf(slice).end;
            if (time > until) return;
            if (isStart) {
                beginOptimizer(time, recording_.slices[slice].name.raw());
            } else {
                endOptimizer(time);
            }
        }
    }

    void endUnannotatedOptimizer() {
        if (optimizerRanges_.empty() && last_ == FrameRole::Optimizer) endOptimizer(lastTime_);
    }

    void onAllocation(Timestamp time, StackId stack) {
        const TimeRange since{thread_.lastSeen.value_or(time), time};
        stages_.onWork(thread_, time, stack);
        const StackFacts& facts = stacks_.factsOf(stack); // run() has read all stacks, so it stays.
        if (facts.isIn(StageKind::Compilation)) return;   // It runs passes of its own.
        const bool isOnBackwardThread = hasBackwardThread_ && expectsBackward_ && !facts.startsAtProgram;
        const FrameRole role = isOnBackwardThread ? FrameRole::Backward : facts.role;
        if (role == FrameRole::Other && (!facts.hasPython || nextEdge_ % 2 == 1)) return;
        const bool isNewCall = role != last_ || facts.caller != lastCaller_;
        if (isNewCall) endUnannotatedOptimizer();
        if (role == FrameRole::Backward) {
            phases_.onBackwardWork(time);
            steps_.onBackwardWork(time);
            stages_.onBackward();
        } else if (role != FrameRole::Optimizer) {
            if (role == FrameRole::Module && isNewCall) {
                phases_.onOutermostModule(time, ModuleId(facts.model.raw()));
                steps_.onOutermostModule(time);
                stages_.onModelCall(thread_, since, true);
            }
            phases_.onForwardWork(time, role == FrameRole::Module);
            steps_.onForwardWork(time, role == FrameRole::Module);
        } else if (optimizerRanges_.empty() && isNewCall) {
            beginOptimizer(time, facts.caller);
            ++optimizerRuns_;
        }
        expectsBackward_ |= role == FrameRole::Module || role == FrameRole::Backward;
        last_ = role;
        lastCaller_ = facts.caller;
        lastTime_ = time;
    }

    /// Between two calls of a model there may be only the free of its last output. Some recording modes give
    /// a free the stack of its allocation, which says nothing.
    void onFree(StackId stack, MemoryEventId origin) {
        const StackFacts& facts = stacks_.factsOf(stack);
        if (facts.role == FrameRole::Other && facts.startsAtProgram && stack != memory_.events[origin].stack)
            last_ = FrameRole::Other;
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    StackReader stacks_;
    PhaseDetector phases_;
    StepDetector steps_;
    StageDetector stages_;
    StageDetector::Thread thread_; // A snapshot does not tell its threads apart.
    std::vector<SliceId> optimizerRanges_;
    std::size_t nextEdge_ = 0;
    bool hasBackwardThread_ = false;
    bool expectsBackward_ = false;
    int optimizerRuns_ = 0;
    FrameRole last_ = FrameRole::Other;
    std::uint64_t lastCaller_ = 0;
    Timestamp lastTime_ = 0;
};

} // namespace

void findPhasesFromStacks(Store& store, MemorySpace space, bool sawJobStart) {
    PhaseFinder finder(store, store.current().memory.at(space));
    finder.run(sawJobStart);
    const Column<Step>& backwardSteps = store.current().stepsOf(StepKind::Backward);
    if (finder.sawOptimizerOnlyOnce() && !backwardSteps.empty() &&
        backwardSteps.back().range.end > store.current().steps()[0].range.end)
        store.metadata().stepKind = StepKind::Backward;
}

} // namespace vramscope
