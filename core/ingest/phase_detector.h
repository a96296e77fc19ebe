// Finds forward, backward and optimizer phases in the job's activity, over all threads.
//
// Forward runs from the first outermost module call to the last operator before backward. Backward runs from
// the first autograd node to the last. What lies between phases (loading data, clipping gradients) belongs to
// none. A phase is written once its end is known, which is when the next begins or the job goes quiet.
#pragma once

#include <optional>
#include <set>

#include "core/store/store.h"

namespace vramscope {

class PhaseDetector {
public:
    explicit PhaseDetector(Store& store) : store_(store) {}

    /// An operator outside backward began or ended.
    void onForwardWork(Timestamp time, bool inModule);
    void onOutermostModule(Timestamp time, ModuleId module);
    /// A backward node began or ended.
    void onBackwardWork(Timestamp time);
    void onOptimizerBegin(Timestamp time);
    void onOptimizerEnd(Timestamp time);
    /// Nothing is running, and has not been for a while.
    void onIdle();

private:
    void open(PhaseKind kind, Timestamp time);
    void close();
    bool isIn(PhaseKind kind) const { return current_ && current_->kind == kind; }

    Store& store_;
    std::optional<Phase> current_;
    /// Operators since the last phase. If backward follows, they were a forward pass without modules.
    std::optional<TimeRange> looseWork_;
    std::set<ModuleId> modulesInForward_;
};

} // namespace vramscope
