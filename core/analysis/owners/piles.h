// A census's owners, gathered by their containers: a list of records is one pile, whatever its records hold.
#pragma once

#include "core/analysis/owners/censuses.h"

namespace vramscope {

struct Pile {
    CensusId census;
    StringId container;
    std::vector<OwnerId> owners;       // The largest first.
    std::vector<MemoryEventId> blocks; // The oldest first.
    std::int64_t bytes = 0, tensors = 0, items = 0, bound = kUnknown;
    std::int64_t earlierBytes = 0, earlierBlocks = 0; // From before the recording.
    std::string commonPath;                           // Only for several containers that count as one.

    /// Adds its owners and figures, but not its blocks.
    void takeIn(const Pile& other, std::string path);
};

/// The largest first. What no Python object leads to is in none.
std::vector<Pile> pilesIn(const Recording& recording, const SpaceMemory& memory, CensusId census);

/// The path of its one owner, or else the container's.
std::string pathOf(const Recording& recording, const Pile& pile);

/// Whether the owner's tensors are views that show little of the storage which they keep.
bool isSmallView(const Owner& owner);

} // namespace vramscope
