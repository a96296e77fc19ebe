// Follows the segments of layoutAt() through time, and lays out again only those that have changed.
#pragma once

#include "core/analysis/memory/block_turnover.h"
#include "core/torch/memory_state.h"
#include "core/torch/segment_set.h"

namespace vramscope {

class RunningLayout {
public:
    explicit RunningLayout(const SpaceMemory& memory) : memory_(memory), alive_(memory) {}

    /// A segment that has changed is in both.
    struct Changes {
        std::vector<Segment> gone;
        std::vector<const Segment*> come; // By address, and valid until the next call.
    };

    /// `moment` must not be before the last one.
    Changes advanceTo(std::size_t moment);

private:
    using Stretch = std::pair<std::uint64_t, std::uint64_t>; // Of addresses: its start and its end.

    void followSegments(std::size_t moment, std::vector<Stretch>& changed);
    void followBlocks(std::size_t moment, std::vector<Stretch>& changed);
    std::vector<Segment> takeSegmentsTouching(const std::vector<Stretch>& stretches);
    std::vector<Segment> emptySegmentsIn(std::vector<Stretch> stretches) const;
    void fill(Segment& segment) const;

    const SpaceMemory& memory_;
    std::size_t moment_ = 0, segmentChangesSeen_ = 0;
    SegmentSet reserved_;
    BlocksByEnd alive_;
    std::vector<MemoryEventId> pending_;
    /// The sizes of the blocks, by their address, whether they are pending, and their origin.
    std::map<std::tuple<std::uint64_t, bool, MemoryEventId>, std::int64_t> blocks_;
    std::map<std::uint64_t, Segment> segments_; // By address.
};

} // namespace vramscope
