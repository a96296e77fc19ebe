#include "core/formats/snapshot/history.h"

#include "core/base/halves.h"

namespace vramscope::snapshot {

History::Counts History::readActions(std::size_t first, std::size_t end) {
    const auto startsPair = [this](std::size_t i) {
        return i + 1 < size() && (*this)[i].action == MemoryAction::FreeRequested &&
               (*this)[i + 1].action == MemoryAction::FreeCompleted &&
               (*this)[i].address == (*this)[i + 1].address;
    };
    Counts counts{};
    bool endsPair = first > 0 && startsPair(first - 1);
    for (std::size_t i = first; i < end; ++i) {
        const MemoryAction action = (*this)[i].action;
        ++counts[static_cast<std::size_t>(action)];
        const bool isPair = startsPair(i);
        actions_[i] = std::exchange(endsPair, isPair) ? MemoryAction::Count
                      : isPair                        ? MemoryAction::Free
                                                      : action;
    }
    return counts;
}

History::History(const Snapshot& snapshot, const Device& device)
    : events_(snapshot.events),
      indexes_(device.history),
      actions_(size()),
      hasPrivatePools_(!snapshot.pools.empty()) {
    const auto [early, late] =
        inHalves(size(), [this](std::size_t first, std::size_t end) { return readActions(first, end); });
    const auto countOf = [&early = early, &late = late](MemoryAction action) {
        return early[static_cast<std::size_t>(action)] + late[static_cast<std::size_t>(action)];
    };
    const bool hasRequests = countOf(MemoryAction::FreeRequested) > 0;
    const bool hasCompletions = countOf(MemoryAction::FreeCompleted) > 0;
    allocations_ = countOf(MemoryAction::Alloc);
    if (allocations_ == 0) return;
    if (!hasRequests)
        std::replace(actions_.begin(), actions_.end(), MemoryAction::FreeCompleted, MemoryAction::Free);
    // Unless the frees are all still waiting for another stream.
    const auto isPending = [](const MemoryEvent& row) { return row.action == MemoryAction::ExistingPending; };
    if (!hasCompletions && std::none_of(device.finalState.begin(), device.finalState.end(), isPending))
        std::replace(actions_.begin(), actions_.end(), MemoryAction::FreeRequested, MemoryAction::Free);
}

} // namespace vramscope::snapshot
