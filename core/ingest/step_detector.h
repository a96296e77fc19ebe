// Finds where steps end. Whether a job has an optimizer may not show for a long time, so every kind of
// evidence is written as a candidate, and Recording::steps() picks the best kind.
#pragma once

#include <optional>

#include "core/store/store.h"
#include "core/torch/optimizer_rounds.h"

namespace vramscope {

class StepDetector {
public:
    explicit StepDetector(Store& store) : store_(store) {}

    /// The capture began before the job's first step.
    void markJobStart() { sawJobStart_ = true; }
    /// The capture began with a step.
    void markStepStart() { firstStepStart_ = 0; }
    /// From now on, someone else says where steps of that kind end.
    void leaveToCaller(StepKind kind) { callersKind_ = kind; }
    void onCallersStep(Timestamp end) { endStep(callersKind_, end); }

    void onForwardWork(Timestamp time, bool inModule);
    void onOutermostModule(Timestamp time);
    void onBackwardWork(Timestamp time);
    /// `optimizer` is any number that tells it from the job's other optimizers.
    void onOptimizerBegin(std::uint64_t optimizer, bool jumpsBack = false);
    void onOptimizerEnd(Timestamp time);
    void onProfilerStep(TimeRange range);
    void onIdle();
    void markGap(Timestamp start) { lastGap_ = start; }
    /// The ends of the steps that are under way will not be seen.
    void dropOpenSteps();
    /// The time before this was not recorded, so no step reaches back into it.
    void restartAt(Timestamp time, bool isStepStart) { restart_ = {time, isStepStart}; }
    void finish();

private:
    void add(Step step);
    void endStep(StepKind kind, Timestamp end);
    void endOptimizerStep();
    void endBackwardStep();
    void endModuleCall();

    struct Restart {
        Timestamp time;
        bool isStepStart;
    };

    Store& store_;
    std::optional<Restart> restart_;
    bool sawJobStart_ = false;
    std::optional<Timestamp> firstStepStart_;
    StepKind callersKind_ = StepKind::Count;
    std::optional<Timestamp> lastGap_;
    std::optional<Timestamp> firstWork_;
    std::optional<Timestamp> firstModuleCall_;

    OptimizerRounds optimizers_;
    Timestamp lastOptimizerEnd_ = 0;

    std::optional<Timestamp> lastBackwardWork_;
    std::optional<TimeRange> moduleCall_;
};

} // namespace vramscope
