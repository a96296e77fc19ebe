#pragma once

#include "core/formats/snapshot/snapshot.h"

namespace vramscope::snapshot {

/// One device's events, with frees in a uniform shape. PyTorch frees in two steps, which are nearly always
/// adjacent, and `skip_actions` can leave either out. Such a free reads as one Free.
class History {
public:
    History(const Snapshot& snapshot, const Device& device);

    std::size_t size() const { return indexes_.size(); }
    const Event& operator[](std::size_t position) const { return events_[indexes_[position]]; }
    /// MemoryAction::Count for an event to pass over.
    MemoryAction actionAt(std::size_t position) const { return actions_[position]; }
    std::size_t allocations() const { return allocations_; }
    bool hasPrivatePools() const { return hasPrivatePools_; }

private:
    /// How many events have each action.
    using Counts = std::array<std::size_t, static_cast<std::size_t>(MemoryAction::Count) + 1>;

    /// Sets the actions from `first` up to `end`, and counts the events' own.
    Counts readActions(std::size_t first, std::size_t end);

    const SlabArray<Event>& events_;
    const EventList& indexes_;
    BigArray<MemoryAction> actions_;
    std::size_t allocations_ = 0;
    bool hasPrivatePools_;
};

} // namespace vramscope::snapshot
