#include "core/ingest/event_relay.h"

namespace vramscope {

EventRelay::EventRelay(Store& store, MemorySpace space) : store_(store), space_(space) {
    const auto memory = store.current().memory.find(space);
    next_ = memory != store.current().memory.end() ? memory->second.events.size() : 0;
}

void EventRelay::passOn() {
    constexpr std::size_t kMostWaiting = 8;
    passed_.push_back(writer_.run([this, batch = std::exchange(filling_, {})]() mutable {
        store_.addAll(space_, batch);
        batch.clear();
        return std::move(batch);
    }));
    if (passed_.size() <= kMostWaiting) return filling_.reserve(kBatchEvents);
    filling_ = passed_.front().get();
    passed_.pop_front();
}

void EventRelay::finish() {
    for (; !passed_.empty(); passed_.pop_front()) passed_.front().get();
    store_.addAll(space_, std::exchange(filling_, {}));
}

} // namespace vramscope
