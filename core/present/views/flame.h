// The blocks that are alive at one moment, as a tree of their stacks.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct FlameNode {
    std::string label;
    StackId frame; // None for the root, and for blocks with no stack.
    int depth = 0;
    std::int64_t offset = 0; // In bytes from the left. Children lie within their parent, the largest first.
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    MemoryEventId largest;
};

/// The root comes first, and each parent before its children. Empty if nothing is alive.
std::vector<FlameNode> flameAt(const Recording& recording, const SpaceMemory& memory, std::size_t moment,
                               bool withLibraryFrames);

} // namespace vramscope
