// A snapshot gives the state at its end, and its history may start anywhere. Undoing the events, last first,
// finds the state that the history starts from.
#pragma once

#include "core/base/hash_map.h"
#include "core/formats/snapshot/history.h"

namespace vramscope::snapshot {

struct Rewound {
    /// As a baseline describes it. A block that is gone by the end has the size kUnknown.
    std::vector<MemoryEvent> initialState;
    /// The position of each allocation that lasts to the end, with the true size of its block. Last first.
    std::vector<std::pair<std::size_t, std::int64_t>> survivors;
    /// By position: the private pool of a new segment, where only the final state names it.
    HashMap<std::uint64_t, std::uint16_t> pools;
    /// Events that contradict the state that they lead to.
    std::int64_t conflicts = 0;

    std::uint16_t poolAt(std::size_t position, const Event& event) const {
        const auto named = pools.empty() ? pools.end() : pools.find(position);
        return named != pools.end() ? named->second : event.pool;
    }
};

Rewound rewind(const Snapshot& snapshot, const Device& device, const History& history);

} // namespace vramscope::snapshot
