#include "core/torch/memory_state.h"

#include "core/base/hash_map.h"
#include "core/torch/allocator_rules.h"
#include "core/torch/segment_set.h"

namespace vramscope {

std::vector<MemoryEventId> blocksAliveAt(const SpaceMemory& memory, std::size_t moment) {
    return memory.blockEnds.aliveAt(moment);
}

std::vector<MemoryEventId> blocksPendingAt(const SpaceMemory& memory, std::size_t moment) {
    // Only the changes since nothing was last pending matter.
    std::size_t last =
        memory.pendingChanges.partitionPoint([moment](MemoryEventId id) { return id.index() < moment; });
    std::size_t first = last;
    for (; first > 0; --first) {
        const MemoryEvent& event = memory.events[memory.pendingChanges[first - 1]];
        if (event.action == MemoryAction::Baseline ||
            (event.totals.active != kUnknown && event.totals.active == event.totals.allocated))
            break;
    }
    HashMap<std::uint64_t, MemoryEventId> pending;
    for (; first < last; ++first) {
        const MemoryEventId id = memory.pendingChanges[first];
        const MemoryEvent& event = memory.events[id];
        if (event.action == MemoryAction::FreeCompleted) {
            pending.erase(event.address);
        } else {
            pending[event.address] = event.origin ? event.origin : id;
        }
    }
    std::vector<MemoryEventId> blocks;
    for (const auto& [address, origin] : pending) blocks.push_back(origin);
    std::sort(blocks.begin(), blocks.end());
    return blocks;
}

bool Segment::isExpandable() const {
    return asExisting(row.action) == MemoryAction::ExistingMapping;
}

bool Segment::isSmall() const {
    if (!blocks.empty() && isExpandable()) return blocks.front().size <= kLargestSmallBlock;
    return isExpandable() ? row.size % AllocatorSettings().largeSegmentSize != 0 : row.size <= kSmallSegment;
}

std::int64_t Segment::usedBytes() const {
    std::int64_t bytes = 0;
    for (const Block& block : blocks) bytes += block.size;
    return bytes;
}

Layout layoutAt(const SpaceMemory& memory, std::size_t moment) {
    SegmentSet reserved;
    for (const MemoryEventId id : memory.segmentChanges) {
        if (id.index() >= moment) break;
        reserved.apply(memory.events[id]);
    }
    Layout layout;
    std::vector<Segment>& segments = layout.segments;
    for (const auto& [address, piece] : reserved.pieces()) {
        const Segment next{piece};
        if (next.isExpandable() && !segments.empty() && segments.back().isExpandable() &&
            segments.back().end() == address) {
            segments.back().row.size += piece.size;
        } else {
            segments.push_back(next);
        }
    }

    std::vector<Segment::Block> blocks;
    for (const bool isPending : {false, true}) {
        for (const MemoryEventId id : (isPending ? blocksPendingAt : blocksAliveAt)(memory, moment))
            blocks.push_back({memory.events[id].address, memory.events[id].size, id, isPending});
    }
    std::stable_sort(blocks.begin(), blocks.end(),
                     [](const auto& a, const auto& b) { return a.address < b.address; });
    auto segment = segments.begin();
    std::uint64_t taken = 0;
    for (const Segment::Block& block : blocks) {
        while (segment != segments.end() && segment->end() <= block.address) ++segment;
        const bool fits = segment != segments.end() &&
                          block.address >= std::max(taken, segment->row.address) &&
                          static_cast<std::uint64_t>(block.size) <= segment->end() - block.address;
        (fits ? segment->blocks : layout.strays).push_back(block);
        if (fits) taken = block.address + block.size;
    }
    return layout;
}

bool knowsSegments(const SpaceMemory& memory) {
    for (const MemoryEventId id : memory.segmentChanges) {
        if (memory.events[id].action != MemoryAction::Baseline) return true;
    }
    return false;
}

} // namespace vramscope
