#include "core/ingest/phase_detector.h"

namespace vramscope {

void PhaseDetector::onForwardWork(Timestamp time, bool inModule) {
    if (inModule && !current_) open(PhaseKind::Forward, time);
    if (inModule && isIn(PhaseKind::Forward)) {
        current_->range.end = time;
        looseWork_.reset();
    } else {
        looseWork_ = TimeRange{looseWork_ ? looseWork_->start : time, time};
    }
}

void PhaseDetector::onOutermostModule(Timestamp time, ModuleId module) {
    // A model and then its loss are one forward pass; the same model again is the next.
    if (!isIn(PhaseKind::Forward) || modulesInForward_.contains(module)) open(PhaseKind::Forward, time);
    modulesInForward_.insert(module);
}

void PhaseDetector::onBackwardWork(Timestamp time) {
    if (looseWork_) {
        const TimeRange work = *looseWork_;
        if (!isIn(PhaseKind::Forward)) open(PhaseKind::Forward, work.start);
        current_->range.end = work.end;
    }
    if (!isIn(PhaseKind::Backward)) open(PhaseKind::Backward, time);
    current_->range.end = time;
}

void PhaseDetector::onOptimizerBegin(Timestamp time) {
    open(PhaseKind::Optimizer, time);
}

void PhaseDetector::onOptimizerEnd(Timestamp time) {
    // With a closure, forward and backward ran inside the optimizer's step, and its own part is the rest.
    if (!isIn(PhaseKind::Optimizer)) open(PhaseKind::Optimizer, 0);
    current_->range.end = time;
    close();
}

void PhaseDetector::onIdle() {
    if (!isIn(PhaseKind::Optimizer)) close();
}

void PhaseDetector::open(PhaseKind kind, Timestamp time) {
    close();
    const Column<Phase>& phases = store_.current().phases;
    const Timestamp start = phases.empty() ? time : std::max(time, phases.back().range.end);
    current_ = Phase{{start, start}, kind};
    looseWork_.reset();
    modulesInForward_.clear();
}

void PhaseDetector::close() {
    if (current_ && current_->range.duration() > 0) store_.add(*current_);
    current_.reset();
}

} // namespace vramscope
