// For following the live blocks from one moment to a later one, at the cost of what has changed in between.
#pragma once

#include <queue>

#include "core/store/recording.h"

namespace vramscope {

/// The blocks that were made from moment `from` on and are alive at moment `to`, oldest first.
std::vector<MemoryEventId> blocksMadeBetween(const SpaceMemory& memory, std::size_t from, std::size_t to);

/// Gives blocks back as they are freed.
class BlocksByEnd {
public:
    explicit BlocksByEnd(const SpaceMemory& memory) : memory_(memory) {}

    void add(MemoryEventId block) { queue_.emplace(memory_.endIndexOf(block.index()), block); }
    /// Takes out those that are no longer alive at that moment.
    std::vector<MemoryEventId> takeFreedBy(std::size_t moment);
    std::vector<MemoryEventId> takeAll();

private:
    using Entry = std::pair<std::size_t, MemoryEventId>;

    const SpaceMemory& memory_;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

} // namespace vramscope
