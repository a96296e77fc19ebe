#include "core/analysis/memory/segment_map.h"

namespace vramscope {

bool isPinned(const Segment& segment) {
    // In a fuller segment, the free bytes are ordinary holes, and moving the blocks would gain little.
    constexpr std::int64_t kUsedOneIn = 4;
    return !segment.isExpandable() && !segment.isSmall() && !segment.blocks.empty() &&
           segment.usedBytes() <= segment.row.size / kUsedOneIn;
}

SegmentMap segmentMapAt(const SpaceMemory& memory, std::size_t moment) {
    SegmentMap map;
    std::map<std::tuple<std::uint16_t, std::uint64_t, bool>, SegmentGroup> groups;
    for (Segment& segment : layoutAt(memory, moment).segments) {
        const MemoryEvent& row = segment.row;
        SegmentGroup& group = groups
                                  .try_emplace({row.pool, row.stream, segment.isSmall()},
                                               SegmentGroup{row.pool, row.stream, segment.isSmall()})
                                  .first->second;
        group.reserved += row.size;
        segment.forEachPart([&group](std::uint64_t, std::int64_t size, const Segment::Block* block) {
            if (block != nullptr) return;
            group.free += size;
            group.largestHole = std::max(group.largestHole, size);
        });
        if (isPinned(segment)) map.pinned += row.size - segment.usedBytes();
        group.segments.push_back(std::move(segment));
    }
    for (auto& [key, group] : groups) {
        map.reserved += group.reserved;
        map.free += group.free;
        map.largestHole = std::max(map.largestHole, group.largestHole);
        map.groups.push_back(std::move(group));
    }
    return map;
}

} // namespace vramscope
