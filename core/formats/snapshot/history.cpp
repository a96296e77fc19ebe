#include "core/formats/snapshot/history.h"

namespace vramscope::snapshot {

History::History(const Snapshot& snapshot, const Device& device)
    : events_(snapshot.events),
      indexes_(device.history),
      actions_(size()),
      hasPrivatePools_(!snapshot.pools.empty()) {
    bool hasRequests = false;
    bool hasCompletions = false;
    for (std::size_t i = 0; i < size(); ++i) {
        const MemoryAction action = actions_[i] = (*this)[i].action;
        allocations_ += action == MemoryAction::Alloc ? 1 : 0;
        hasRequests |= action == MemoryAction::FreeRequested;
        hasCompletions |= action == MemoryAction::FreeCompleted;
        if (action == MemoryAction::FreeCompleted && i > 0 &&
            actions_[i - 1] == MemoryAction::FreeRequested && (*this)[i - 1].address == (*this)[i].address) {
            actions_[i - 1] = MemoryAction::Free;
            actions_[i] = MemoryAction::Count;
        }
    }
    if (allocations_ == 0) return;
    if (!hasRequests)
        std::replace(actions_.begin(), actions_.end(), MemoryAction::FreeCompleted, MemoryAction::Free);
    // Unless the frees are all still waiting for another stream.
    const auto isPending = [](const MemoryEvent& row) { return row.action == MemoryAction::ExistingPending; };
    if (!hasCompletions && std::none_of(device.finalState.begin(), device.finalState.end(), isPending))
        std::replace(actions_.begin(), actions_.end(), MemoryAction::FreeRequested, MemoryAction::Free);
}

} // namespace vramscope::snapshot
