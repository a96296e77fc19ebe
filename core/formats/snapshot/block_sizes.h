// A history holds the bytes that were requested, but PyTorch's counters add up whole blocks.
//
// A block is the rounded request. In an ordinary segment a large one also takes the rest of its hole, unless
// the allocator splits that off. The hole ends at the next live block, so replaying the history gives every
// size. The blocks that last to the end state their size, which tests the rule.
#pragma once

#include "core/formats/snapshot/rewind.h"

namespace vramscope::snapshot {

struct BlockSizes {
    std::vector<MemoryEvent> initialState; // With every size filled in.
    BigArray<std::int64_t> ofAllocations;  // In their order.
    /// Blocks from before the history, each of which may be up to kLargestSmallBlock too small.
    std::int64_t guessed = 0;
    /// False if the allocator follows another rule. Sizes that the file does not state are then the requests.
    bool areRebuilt = true;
    /// Allocations that lie in no segment which the file knows of.
    std::int64_t homeless = 0;
};

BlockSizes rebuildBlockSizes(const History& history, const Rewound& rewound,
                             const AllocatorSettings& settings);
/// Most histories start with their job, and then need no rewinding to be sized. So this can run beside
/// rewind(). It gives nothing where the history plainly starts later.
std::optional<BlockSizes> guessBlockSizes(const History& history, const AllocatorSettings& settings);
/// Whether rebuildBlockSizes() would give that guess.
bool isConfirmed(const BlockSizes& guess, const History& history, const Rewound& rewound);
/// In the cache of pinned memory, each block takes a whole segment.
BlockSizes pinnedBlockSizes(const History& history, const Rewound& rewound);

} // namespace vramscope::snapshot
