#pragma once

#include "core/base/worker_pool.h"
#include "core/store/store.h"

namespace vramscope {

/// Adds one space's memory events to a store on another thread, since checking and indexing them takes as
/// long as working them out. Nothing else may use the store until finish().
class EventRelay {
public:
    EventRelay(Store& store, MemorySpace space);

    /// Both throw what the store has thrown for an earlier event.
    MemoryEventId add(const MemoryEvent& event) {
        filling_.push_back(event);
        if (filling_.size() == kBatchEvents) passOn();
        return MemoryEventId(next_++);
    }
    void finish();

private:
    static constexpr std::size_t kBatchEvents = 8192;

    void passOn();

    Store& store_;
    MemorySpace space_;
    std::size_t next_;
    std::vector<MemoryEvent> filling_;
    std::deque<std::future<std::vector<MemoryEvent>>> passed_; // Each gives its batch back, to be used again.
    WorkerPool writer_{1};
};

} // namespace vramscope
