#pragma once

#include <string>
#include <vector>

#include "core/store/tables/census.h"

namespace vramscope {

/// A storage, which the recording may know as a block.
struct FoundBlock {
    MemorySpace space;
    std::uint64_t address = 0;
    std::int64_t bytes = 0, viewedBytes = 0, tensors = 0;
};

/// An Owner as a census finds it, before it is matched with the recording's blocks.
struct FoundOwner {
    std::string path, container, otherHolders, shapes;
    OwnerKind kind = OwnerKind::Python;
    bool isShared = false;
    std::int64_t graphNodes = 0, items = 0, bound = kUnknown;
    std::vector<FoundBlock> blocks;
    std::vector<FoundBlock> freedWithIt; // They are other owners', such as its tensors' gradients.
};

} // namespace vramscope
