// Turns the begin and end of operators and ranges into nested slices, and charges each to a module.
//
// A backward node carries the sequence number of the forward operator that made it, and is charged to that
// operator's modules. So is all that autograd does until the next such node: accumulating the gradient,
// hooks.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "core/ingest/module_slices.h"
#include "core/ingest/phase_detector.h"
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
};

/// Times must not decrease. An end without a begin is ignored, since a capture starts inside operators.
class CallTracker {
public:
    CallTracker(Store& store, Symbols& symbols)
        : store_(store), symbols_(symbols), phases_(store), steps_(store) {}

    void beginOperator(const CallStart& call, bool isBackwardNode = false);
    void endOperator(ThreadId thread, std::uint64_t cookie, Timestamp time);
    void beginRange(const CallStart& call);
    void endRange(std::uint64_t cookie, Timestamp time);

    /// The innermost operator that the thread is in.
    SliceId currentOperator(ThreadId thread) const;

    StepDetector& steps() { return steps_; }
    void markGap(Timestamp start);
    /// Closes module slices, phases and steps if the job has gone quiet.
    void advanceTo(Timestamp now);

    void finish(Timestamp time);

private:
    using Chain = std::vector<ModuleSlices::Level>;

    struct OpenOperator {
        std::uint64_t cookie;
        SliceId slice;
        bool inModule;
    };
    struct Thread {
        ModuleSlices modules;
        TrackId track;
        std::vector<OpenOperator> open;
        std::size_t backwardDepth = 0; // The size of `open` inside the outermost backward call, or 0.
        std::vector<ModuleId> modulesAroundBackward;
        SliceId forward; // Of the latest backward node that had one.
        Chain forwardChain;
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
    SliceId enterModules(Thread& thread, const CallStart& call);
    bool endIn(Thread& thread, std::uint64_t cookie, Timestamp time);
    void endInnermost(Thread& thread, Timestamp time);
    void noteWork(Thread& thread, Timestamp time, bool inModule);

    Store& store_;
    Symbols& symbols_;
    PhaseDetector phases_;
    StepDetector steps_;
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
