// Turns the begin and end of operators and ranges into nested slices, and charges each to a module.
//
// A backward node carries the sequence number of the forward operator that made it, and is charged to that
// operator's modules. So is all that autograd does until the next such node: accumulating the gradient,
// hooks. What checkpointing computes again in backward is charged to its own lines and modules.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "core/ingest/module_slices.h"
#include "core/ingest/phase_detector.h"
#include "core/ingest/stage_detector.h"
#include "core/ingest/step_detector.h"

namespace vramscope {

struct CallStart {
    Timestamp time = 0;
    ThreadId thread = 0;
    std::uint64_t cookie = 0; // Given again at the end.
    StringId name;
    StackId stack;
    std::int64_t sequence = -1;
    std::uint64_t owner = 0; // The autograd thread of `sequence`; for an optimizer's range, the optimizer.
    std::span<const ModuleId> modules; // Being called, outermost first.
    bool startsOutermostModule = false;
    StringId inputs;
    bool jumpsBack = false; // For an optimizer's range: it stands above the one before in the job's loop.
};

/// Times must not decrease. An end without a begin is ignored, since a capture starts inside operators.
class CallTracker {
public:
    CallTracker(Store& store, Symbols& symbols)
        : store_(store),
          symbols_(symbols),
          stacks_(store.current()),
          phases_(store),
          steps_(store),
          stages_(store, stacks_) {}

    void beginOperator(const CallStart& call, bool isBackwardNode = false);
    void endOperator(ThreadId thread, std::uint64_t cookie, Timestamp time);
    void beginRange(const CallStart& call);
    void endRange(std::uint64_t cookie, Timestamp time);

    /// The thread is at that stack, though in no call of its own. It shows stages that run no operator.
    void noteStack(ThreadId thread, Timestamp time, StackId stack);
    void addStage(const Stage& stage) { stages_.add(stage); }

    /// The innermost operator that the thread is in.
    SliceId currentOperator(ThreadId thread) const;

    StepDetector& steps() { return steps_; }
    void markGap(Timestamp start);
    /// A budget's sample ends.
    void suspend(Timestamp time, bool isStepEnd);
    /// Closes module slices, phases and steps if the job has gone quiet.
    void advanceTo(Timestamp now);

    void finish(Timestamp time);

private:
    using Chain = std::vector<ModuleSlices::Level>;

    struct OpenOperator {
        std::uint64_t cookie;
        SliceId slice;
        StringId name;
        bool inModule;
    };
    struct Thread {
        ModuleSlices modules;
        TrackId track; // Of its operators, once it has any.
        std::vector<OpenOperator> open;
        std::size_t backwardDepth = 0; // The size of `open` inside the outermost backward call, or 0.
        std::vector<ModuleId> modulesAroundBackward;
        SliceId forward; // Of the latest backward node that had one.
        Chain forwardChain;
        StageDetector::Thread stages;
    };
    struct ForwardOperator {
        std::int64_t sequence = -1;
        SliceId slice;
    };

    Thread& threadOf(ThreadId id);
    bool isRunning() const;
    /// Ends all that is running, because its end will not be seen.
    void interrupt(Timestamp time);
    ForwardOperator& forwardSlot(std::uint64_t autogradThread, std::int64_t sequence);
    void linkToForward(Thread& thread, const CallStart& call);
    SliceId enterModules(Thread& thread, const CallStart& call, Timestamp lastSeen);
    SliceId enterRecomputedModules(Thread& thread, const CallStart& call);
    bool endIn(Thread& thread, std::uint64_t cookie, Timestamp time);
    void endInnermost(Thread& thread, Timestamp time);
    void noteWork(Thread& thread, Timestamp time, bool inModule);

    Store& store_;
    Symbols& symbols_;
    StackReader stacks_;
    PhaseDetector phases_;
    StepDetector steps_;
    StageDetector stages_;
    std::map<ThreadId, Thread> threads_;
    std::unordered_map<std::uint64_t, SliceId> openRanges_;
    SliceId optimizerRange_;
    TrackId lastForwardTrack_;
    TrackId steppingTrack_; // Of the thread that drives the steps. Others load data and pin memory.
    /// By autograd thread and slot.
    HashMap<std::pair<std::uint64_t, std::int64_t>, ForwardOperator> forwardOperators_;
    Chain chain_; // Scratch.
    int threadsInBackward_ = 0;
    Timestamp lastWork_ = 0;
};

} // namespace vramscope
