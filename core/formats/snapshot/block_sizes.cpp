#include "core/formats/snapshot/block_sizes.h"

#include <set>

#include "core/base/hash_map.h"
#include "core/torch/allocator_rules.h"
#include "core/torch/segment_set.h"

namespace vramscope::snapshot {
namespace {

enum class Rule {
    Allocator,
    AlwaysSplit, // With expandable segments on, some versions treat ordinary segments like those.
    Requested,
};

class Sizer {
public:
    Sizer(const AllocatorSettings& settings, Rule rule, std::set<std::uint16_t> unsplitPools = {})
        : settings_(settings), rule_(rule), unsplitPools_(std::move(unsplitPools)) {}

    /// Nothing if a block contradicts the rule.
    [[gnu::flatten]] std::optional<BlockSizes> run(const History& history, const Rewound& rewound) {
        BlockSizes sizes{rewound.initialState};
        sizes.areRebuilt = rule_ != Rule::Requested;
        for (const MemoryEvent& row : sizes.initialState) {
            segments_.apply(row);
            if (isLarge(row.requested)) largeBlocks_.insert(row.address);
        }
        for (MemoryEvent& row : sizes.initialState) {
            if (row.size != kUnknown) continue;
            const Place place = placeOf(row.address, row.requested);
            row.size = sizeOf(row.requested, place);
            sizes.guessed += place.hole > row.size ? 1 : 0;
        }
        auto survivor = rewound.survivors.rbegin();
        for (std::size_t i = 0; i < history.size(); ++i) {
            const MemoryAction action = history.actionAt(i);
            if (action != MemoryAction::Alloc) {
                if (action != MemoryAction::Count) release(history[i], action, rewound, i);
                continue;
            }
            std::int64_t size = allocate(history[i], sizes);
            if (size == kUnknown) return std::nullopt;
            if (survivor != rewound.survivors.rend() && survivor->first == i) {
                if (size != survivor->second && sizes.areRebuilt) return std::nullopt;
                size = survivor++->second;
            }
            sizes.ofAllocations.append(size);
        }
        return sizes;
    }

private:
    /// Rounding never takes a request across this line.
    bool isLarge(std::int64_t bytes) const { return rule_ == Rule::Allocator && bytes > kLargestSmallBlock; }

    /// Looking up every small block would cost more than all the rest.
    bool needsSegment(std::int64_t bytes) const {
        return bytes > kLargestSmallBlock || !unsplitPools_.empty();
    }

    /// Where a large block lies.
    struct Place {
        const MemoryEvent* segment = nullptr;
        /// Up to the next block or the segment's end. 0 where the allocator always splits.
        std::int64_t hole = 0;
    };

    /// Adds the block if it is large.
    Place placeOf(std::uint64_t address, std::int64_t requested) {
        if (!needsSegment(requested)) return {};
        const MemoryEvent* segment = segments_.pieceAt(address);
        if (!isLarge(requested)) return {segment};
        const auto next = std::next(largeBlocks_.insert(address).first);
        if (segment == nullptr || asExisting(segment->action) == MemoryAction::ExistingMapping)
            return {segment};
        const std::uint64_t hole = segment->size - (address - segment->address);
        return {segment, static_cast<std::int64_t>(
                             next != largeBlocks_.end() ? std::min(hole, *next - address) : hole)};
    }

    /// A block keeps the rest of its hole where that is too small to split off.
    std::int64_t sizeOf(std::int64_t requested, const Place& place) const {
        if (rule_ == Rule::Requested) return requested;
        const std::int64_t rounded = roundedSize(settings_, requested);
        return place.hole <= rounded || splits(settings_, rounded, place.hole - rounded) ? rounded
                                                                                         : place.hole;
    }

    /// kUnknown if the block would not fit its segment.
    std::int64_t allocate(const Event& event, BlockSizes& sizes) {
        const Place place = placeOf(event.address, event.size);
        const std::int64_t size = sizeOf(event.size, place);
        if (!needsSegment(event.size)) return size;
        const MemoryEvent* segment = place.segment;
        sizes.homeless += segment == nullptr ? 1 : 0;
        if (segment == nullptr || rule_ == Rule::Requested ||
            asExisting(segment->action) == MemoryAction::ExistingMapping)
            return size;
        if (unsplitPools_.contains(segment->pool)) return segment->size;
        return event.address + size <= segment->address + segment->size ? size : kUnknown;
    }

    void release(const Event& event, MemoryAction action, const Rewound& rewound, std::size_t position) {
        if (action == MemoryAction::Free || action == MemoryAction::FreeCompleted) {
            if (isLarge(event.size)) largeBlocks_.erase(event.address);
            return;
        }
        segments_.apply({.address = event.address,
                         .size = event.size,
                         .action = action,
                         .pool = rewound.poolAt(position, event)});
    }

    const AllocatorSettings& settings_;
    Rule rule_;
    std::set<std::uint16_t> unsplitPools_;
    SegmentSet segments_;
    std::set<std::uint64_t> largeBlocks_; // Their addresses. Small blocks are in other segments.
};

/// MemPool(no_split=True) gives each block a whole segment. It shows when a pool reserves a second segment
/// for a block that would have fitted behind the only one in the first.
std::set<std::uint16_t> findUnsplitPools(const History& history, const Rewound& rewound) {
    struct Tenant {
        std::uint64_t address;
        std::int64_t size, segmentSize;
    };
    std::map<std::pair<std::uint16_t, std::uint16_t>, Tenant> latest; // By pool and stream.
    std::set<std::uint16_t> pools;
    if (!history.hasPrivatePools()) return pools;
    for (std::size_t i = 0; i + 1 < history.size(); ++i) {
        const MemoryAction action = history.actionAt(i);
        if (latest.empty() && action != MemoryAction::SegmentAlloc) continue;
        const Event& event = history[i];
        if (action == MemoryAction::Alloc || action == MemoryAction::SegmentFree) {
            std::erase_if(latest, [&](const auto& entry) {
                return event.address - entry.second.address <
                       static_cast<std::uint64_t>(entry.second.segmentSize);
            });
        }
        if (action != MemoryAction::SegmentAlloc || history.actionAt(i + 1) != MemoryAction::Alloc) continue;
        const std::uint16_t pool = rewound.poolAt(i, event);
        if (pool == 0) continue;
        const Tenant tenant{event.address, history[++i].size, event.size};
        const auto [entry, isNew] = latest.try_emplace({pool, event.stream}, tenant);
        if (!isNew && entry->second.segmentSize == event.size &&
            2 * (entry->second.size + tenant.size) <= event.size)
            pools.insert(pool);
        entry->second = tenant;
    }
    return pools;
}

} // namespace

BlockSizes rebuildBlockSizes(const History& history, const Rewound& rewound,
                             const AllocatorSettings& settings) {
    auto sizes = Sizer(settings, Rule::Allocator, findUnsplitPools(history, rewound)).run(history, rewound);
    if (!sizes && settings.expandableSegments)
        sizes = Sizer(settings, Rule::AlwaysSplit).run(history, rewound);
    if (!sizes) sizes = Sizer(settings, Rule::Requested).run(history, rewound);
    return std::move(sizes.value());
}

std::optional<BlockSizes> guessBlockSizes(const History& history, const AllocatorSettings& settings) {
    if (history.size() == 0 || history.hasPrivatePools()) return std::nullopt;
    const MemoryAction first = history.actionAt(0);
    if (first != MemoryAction::SegmentAlloc && first != MemoryAction::SegmentMap) return std::nullopt;
    return Sizer(settings, Rule::Allocator).run(history, Rewound());
}

bool isConfirmed(const BlockSizes& guess, const History& history, const Rewound& rewound) {
    if (!rewound.initialState.empty()) return false;
    std::size_t position = history.size(), allocation = guess.ofAllocations.size();
    for (const auto& [survivor, size] : rewound.survivors) {
        while (position > survivor) allocation -= history.actionAt(--position) == MemoryAction::Alloc ? 1 : 0;
        if (guess.ofAllocations[allocation] != size) return false;
    }
    return true;
}

BlockSizes pinnedBlockSizes(const History& history, const Rewound& rewound) {
    HashMap<std::uint64_t, std::int64_t> segments;
    const auto sizeAt = [&segments](std::uint64_t address, std::int64_t requested) {
        return std::max(requested, segments[address]);
    };
    BlockSizes sizes{rewound.initialState};
    for (MemoryEvent& row : sizes.initialState) {
        if (row.action == MemoryAction::ExistingSegment) segments[row.address] = row.size;
        if (row.size == kUnknown) row.size = sizeAt(row.address, row.requested);
    }
    for (std::size_t i = 0; i < history.size(); ++i) {
        if (history.actionAt(i) == MemoryAction::SegmentAlloc) segments[history[i].address] = history[i].size;
        if (history.actionAt(i) == MemoryAction::Alloc)
            sizes.ofAllocations.append(sizeAt(history[i].address, history[i].size));
    }
    return sizes;
}

} // namespace vramscope::snapshot
