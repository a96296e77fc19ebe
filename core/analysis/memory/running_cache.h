// What is wrong with the allocator's cache, at one moment after another.
#pragma once

#include "core/analysis/memory/running_holders.h"
#include "core/analysis/memory/running_layout.h"

namespace vramscope {

/// The free bytes of a SegmentGroup.
struct GroupRoom {
    std::uint16_t pool = 0;
    std::uint64_t stream = 0;
    bool isSmall = false;
    std::int64_t free = 0, largestHole = 0;
    std::int64_t idle = 0; // The part of `free` that is whole ordinary segments.
};

class RunningRoom {
public:
    explicit RunningRoom(const SpaceMemory& memory) : layout_(memory) {}

    /// For each group of segmentMapAt() that moment, which must not be before the last one asked about.
    std::vector<GroupRoom> at(std::size_t moment);

private:
    struct Group {
        std::int64_t free = 0, idle = 0;
        std::multiset<std::int64_t> largestHoles; // One for each segment.
    };

    void count(const Segment& segment, bool isThere);

    RunningLayout layout_;
    std::map<std::tuple<std::uint16_t, std::uint64_t, bool>, Group> groups_;
};

/// The blocks in segments that are at least half empty. A segment cannot go back to the device while it has
/// any.
class RunningPins {
public:
    explicit RunningPins(BlockGrouper& grouper) : layout_(grouper.memory()), pins_(grouper) {}

    /// `moment` must not be before the last one asked about.
    const HolderTally& at(std::size_t moment);

private:
    RunningLayout layout_;
    HolderTally pins_;
};

} // namespace vramscope
