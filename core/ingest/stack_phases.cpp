#include "core/ingest/stack_phases.h"

#include "core/base/hash_map.h"
#include "core/base/text.h"
#include "core/ingest/phase_detector.h"
#include "core/ingest/step_detector.h"
#include "core/torch/frames.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

struct StackFacts {
    FrameRole role = FrameRole::Other;
    bool hasPython = false;
    bool startsAtProgram = false;
    // Native frames fall between the Python ones differently from stack to stack, so places are told apart by
    // a hash of the Python frames alone.
    std::uint64_t place = 0;
    std::uint64_t ownLine = 0; // The innermost outside any installed package.
    /// Where the outermost module was called. For an optimizer it is the one line, which stays the same when
    /// a warm-up calls the step from elsewhere.
    std::uint64_t caller = 0;
    StringId model; // The file of that module's forward().
};

/// By StackId::raw().
std::vector<StackFacts> factsOfStacks(const Recording& recording) {
    std::vector<StackFacts> all(1);
    for (const StackNode& node : recording.stacks) {
        StackFacts facts = all[node.parent.raw()];
        const std::string_view file = recording.text(node.file);
        const std::string_view function = recording.text(node.function);
        // Backward keeps the modules that it recomputes, but an optimizer's closure runs a real forward.
        const FrameRole role =
            facts.role == FrameRole::Backward ? FrameRole::Other : roleOfFrame(file, function);
        if (role != FrameRole::Other && role != facts.role &&
            (role != FrameRole::Optimizer || facts.role == FrameRole::Other)) {
            facts.role = role;
            facts.caller = role == FrameRole::Optimizer ? facts.ownLine : facts.place;
        }
        if (isPythonFrame(file, node.line)) {
            if (!std::exchange(facts.hasPython, true)) facts.startsAtProgram = isProgramEntry(function);
            if (facts.role == FrameRole::Module && !facts.model && function == kForwardMethod)
                facts.model = node.file;
            facts.place = StirredHash()(std::pair(facts.place + node.file.raw(), node.line));
            if (!isInstalled(file) && !isInOptimizerPackage(file))
                facts.ownLine = std::uint64_t{node.file.raw()} << 32 | static_cast<std::uint32_t>(node.line);
        }
        all.push_back(facts);
    }
    return all;
}

class PhaseFinder {
public:
    PhaseFinder(Store& store, const SpaceMemory& memory)
        : recording_(store.current()),
          memory_(memory),
          facts_(factsOfStacks(recording_)),
          phases_(store),
          steps_(store) {}

    void run(bool sawJobStart) {
        if (sawJobStart) steps_.markJobStart();
        readRanges();
        const auto any = [this](const auto& test) { return std::any_of(facts_.begin(), facts_.end(), test); };
        hasBackwardThread_ = any([](const StackFacts& facts) { return facts.startsAtProgram; }) &&
                             (!optimizerRanges_.empty() || any([](const StackFacts& facts) {
                                 return facts.role >= FrameRole::Optimizer;
                             }));
        for (const MemoryEvent& event : memory_.events) {
            if (event.action == MemoryAction::Alloc) {
                passRanges(event.time);
                onAllocation(event.time, facts_[event.stack.raw()]);
            } else if (last_ == FrameRole::Module && event.origin) {
                onFree(event);
            }
        }
        passRanges(kNever);
        endUnannotatedOptimizer();
        phases_.onIdle();
        steps_.onIdle();
        steps_.finish();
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
        steps_.onOptimizerBegin(optimizer, {});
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

    void onAllocation(Timestamp time, const StackFacts& facts) {
        const bool isOnBackwardThread = hasBackwardThread_ && expectsBackward_ && !facts.startsAtProgram;
        const FrameRole role = isOnBackwardThread ? FrameRole::Backward : facts.role;
        if (role == FrameRole::Other && (!facts.hasPython || nextEdge_ % 2 == 1)) return;
        const bool isNewCall = role != last_ || facts.caller != lastCaller_;
        if (isNewCall) endUnannotatedOptimizer();
        if (role == FrameRole::Backward) {
            phases_.onBackwardWork(time);
            steps_.onBackwardWork(time);
        } else if (role != FrameRole::Optimizer) {
            if (role == FrameRole::Module && isNewCall) {
                phases_.onOutermostModule(time, ModuleId(facts.model.raw()));
                steps_.onOutermostModule(time);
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
    void onFree(const MemoryEvent& event) {
        const StackFacts& facts = facts_[event.stack.raw()];
        if (facts.role == FrameRole::Other && facts.startsAtProgram &&
            event.stack != memory_.events[event.origin].stack)
            last_ = FrameRole::Other;
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    std::vector<StackFacts> facts_;
    PhaseDetector phases_;
    StepDetector steps_;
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
