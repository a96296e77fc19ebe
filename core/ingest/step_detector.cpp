#include "core/ingest/step_detector.h"

namespace vramscope {

void StepDetector::onForwardWork(Timestamp time, bool inModule) {
    if (!firstWork_) firstWork_ = time;
    if (inModule && moduleCall_) moduleCall_->end = time;
}

void StepDetector::onOutermostModule(Timestamp time) {
    if (!firstModuleCall_) firstModuleCall_ = time;
    endBackwardStep();
    endModuleCall();
    moduleCall_ = TimeRange{time, time};
}

void StepDetector::onBackwardWork(Timestamp time) {
    lastBackwardWork_ = time;
}

void StepDetector::onOptimizerBegin(std::uint64_t optimizer, bool jumpsBack) {
    if (!firstWork_) sawJobStart_ = false; // Without operators, we cannot tell where the first step began.
    if (optimizers_.onBegin(optimizer, jumpsBack)) endOptimizerStep();
}

void StepDetector::onOptimizerEnd(Timestamp time) {
    lastOptimizerEnd_ = time;
    if (optimizers_.onEnd()) endOptimizerStep();
}

void StepDetector::onProfilerStep(TimeRange range) {
    const Column<Step>& steps = store_.current().stepsOf(StepKind::Profiler);
    // A trace's rounded times can make two steps overlap.
    if (!steps.empty()) range.start = std::max(range.start, steps.back().range.end);
    if (range.start <= range.end && callersKind_ != StepKind::Profiler) add(Step{range, StepKind::Profiler});
}

void StepDetector::onIdle() {
    endModuleCall();
    endBackwardStep();
}

void StepDetector::dropOpenSteps() {
    moduleCall_.reset();
    lastBackwardWork_.reset();
}

void StepDetector::finish() {
    // Once we know which optimizer closes a step, any other is from a step that the capture cut short.
    if (!optimizers_.isSettled() && optimizers_.hasOpenStep()) endOptimizerStep();
}

void StepDetector::add(Step step) {
    if (lastGap_ && step.range.contains(*lastGap_))
        step.isWhole = false; // The ends of other steps may be lost in it.
    const Column<Step>& earlier = store_.current().stepsOf(step.kind);
    if (restart_ && restart_->time <= step.range.end &&
        (earlier.empty() || earlier.back().range.end <= restart_->time)) {
        if (step.kind != StepKind::ModuleCall) step.range.start = restart_->time;
        step.isWhole = restart_->isStepStart && !(lastGap_ && step.range.contains(*lastGap_));
    }
    store_.add(step);
}

void StepDetector::endStep(StepKind kind, Timestamp end) {
    const Column<Step>& steps = store_.current().stepsOf(kind);
    Step step{{0, end}, kind, sawJobStart_ || firstStepStart_ || !steps.empty()};
    if (!steps.empty()) {
        step.range.start = steps.back().range.end;
    } else {
        // Building the model is not part of the first step.
        const Timestamp start = sawJobStart_ && firstModuleCall_ ? *firstModuleCall_ : firstWork_.value_or(0);
        step.range.start = std::min(firstStepStart_.value_or(start), end);
    }
    add(step);
}

void StepDetector::endOptimizerStep() {
    if (callersKind_ != StepKind::Optimizer) endStep(StepKind::Optimizer, lastOptimizerEnd_);
}

void StepDetector::endBackwardStep() {
    if (lastBackwardWork_) endStep(StepKind::Backward, *lastBackwardWork_);
    lastBackwardWork_.reset();
}

void StepDetector::endModuleCall() {
    if (!moduleCall_) return;
    const bool isFirst = store_.current().stepsOf(StepKind::ModuleCall).empty();
    add(Step{*moduleCall_, StepKind::ModuleCall, sawJobStart_ || !isFirst});
    moduleCall_.reset();
}

} // namespace vramscope
