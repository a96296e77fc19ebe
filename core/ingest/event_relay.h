#pragma once

#include "core/base/worker_pool.h"
#include "core/store/store.h"

namespace vramscope {

/// Adds one space's memory events to a store on another thread, since checking and indexing them takes as
/// long as working them out. Nothing else may use the store until finish().
class EventRelay {
public:
    EventRelay(Store& store, MemorySpace space);

    /// The copy may be changed until the next call. This and finish() throw what the store has thrown for an
    /// earlier event.
    [[gnu::always_inline]] MemoryEvent& add(const MemoryEvent& event) {
        if (filling_.size() == kBatchEvents) passOn();
        ++next_;
        // A batch was last in the other core's cache.
        if (filling_.size() + kAhead < filling_.capacity())
            prefetchRow<true>(filling_.data() + filling_.size() + kAhead);
        return filling_.emplace_back(event);
    }
    MemoryEventId latest() const { return MemoryEventId(next_ - 1); }
    void finish();

private:
    static constexpr std::size_t kBatchEvents = 4096;
    static constexpr std::size_t kAhead = 24;

    void passOn();

    Store& store_;
    MemorySpace space_;
    std::size_t next_;
    std::vector<MemoryEvent> filling_;
    std::deque<std::future<std::vector<MemoryEvent>>> passed_; // Each gives its batch back, to be used again.
    WorkerPool writer_{1};
};

} // namespace vramscope
