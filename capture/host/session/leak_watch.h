#pragma once

#include "core/base/worker_pool.h"
#include "core/store/store.h"

namespace vramscope {

/// Says when a live recording looks like a leak, so that a census is taken while the job is still there. It
/// looks each time that the job's rounds have doubled, so a long capture takes few.
class LeakWatch {
public:
    /// For the store's own thread. The search runs on another.
    bool suspectsOne(const Store& store);

private:
    bool hasGrownUnderBudget(const Recording& recording);

    Timestamp lastLook_ = 0;
    std::map<MemorySpace, std::int64_t> levels_; // At that look.
    std::size_t nextRounds_ = 16, nextEvents_ = 20'000;
    std::future<bool> search_;
    WorkerPool worker_{1, WorkerPool::Priority::Low};
};

} // namespace vramscope
