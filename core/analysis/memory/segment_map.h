// Where the free bytes of the allocator's cache are at one moment.
#pragma once

#include "core/torch/memory_state.h"

namespace vramscope {

/// The segments that can serve each other's requests.
struct SegmentGroup {
    std::uint16_t pool = 0;
    std::uint64_t stream = 0;
    bool isSmall = false;
    std::vector<Segment> segments; // By address.
    std::int64_t reserved = 0, free = 0, largestHole = 0;
};

struct SegmentMap {
    std::vector<SegmentGroup> groups; // The default pool's first, and large before small.
    std::int64_t reserved = 0, free = 0, largestHole = 0;
    std::int64_t pinned = 0; // Free bytes in segments that small blocks pin.
};

SegmentMap segmentMapAt(const SpaceMemory& memory, std::size_t moment);

/// Whether it is large, and could go back to the device but for blocks that fill a quarter of it at most.
bool isPinned(const Segment& segment);

} // namespace vramscope
