#include "core/formats/snapshot/block_sizes.h"

#include <set>

#include "core/ingest/segment_set.h"

namespace vramscope::snapshot {
namespace {

enum class Rule {
    Allocator,
    AlwaysSplit, // With expandable segments on, some versions treat ordinary segments like those.
    Requested,
};

class Sizer {
public:
    Sizer(const AllocatorSettings& settings, Rule rule) : settings_(settings), rule_(rule) {}

    /// Nothing if a block that lasts to the end contradicts the rule.
    std::optional<BlockSizes> run(const History& history, const Rewound& rewound) {
        BlockSizes sizes{rewound.initialState};
        sizes.areRebuilt = rule_ != Rule::Requested;
        for (const MemoryEvent& row : sizes.initialState) {
            segments_.apply(row);
            if (isLarge(row.requested)) largeBlocks_.insert(row.address);
        }
        for (MemoryEvent& row : sizes.initialState) {
            if (row.size != kUnknown) continue;
            row.size = sizeOf(row.address, row.requested);
            sizes.guessed += restOfHole(row.address, row.size) > 0 ? 1 : 0;
        }
        sizes.ofAllocations.reserve(history.allocations());
        auto survivor = rewound.survivors.rbegin();
        for (std::size_t i = 0; i < history.size(); ++i) {
            const MemoryAction action = history.actionAt(i);
            if (action != MemoryAction::Alloc) {
                release(history[i], action);
                continue;
            }
            std::int64_t size = allocate(history[i]);
            if (survivor != rewound.survivors.rend() && survivor->first == i) {
                if (size != survivor->second && sizes.areRebuilt) return std::nullopt;
                size = survivor++->second;
            }
            sizes.ofAllocations.push_back(size);
        }
        return sizes;
    }

private:
    /// Rounding never takes a request across this line.
    bool isLarge(std::int64_t bytes) const {
        return rule_ == Rule::Allocator && bytes > AllocatorSettings::kLargestSmallBlock;
    }

    /// 0 where the allocator always splits.
    std::int64_t restOfHole(std::uint64_t address, std::int64_t size) const {
        const MemoryEvent* segment = isLarge(size) ? segments_.pieceAt(address) : nullptr;
        if (segment == nullptr || asExisting(segment->action) == MemoryAction::ExistingMapping) return 0;
        std::uint64_t hole = segment->size - (address - segment->address);
        if (const auto next = largeBlocks_.upper_bound(address); next != largeBlocks_.end())
            hole = std::min(hole, *next - address);
        return std::max<std::int64_t>(0, static_cast<std::int64_t>(hole) - size);
    }

    std::int64_t sizeOf(std::uint64_t address, std::int64_t requested) const {
        if (rule_ == Rule::Requested) return requested;
        const std::int64_t rounded = settings_.rounded(requested);
        const std::int64_t rest = restOfHole(address, rounded);
        return settings_.splits(rounded, rest) ? rounded : rounded + rest;
    }

    std::int64_t allocate(const Event& event) {
        if (isLarge(event.size)) largeBlocks_.insert(event.address);
        return sizeOf(event.address, event.size);
    }

    void release(const Event& event, MemoryAction action) {
        if (action == MemoryAction::Free || action == MemoryAction::FreeCompleted) {
            if (isLarge(event.size)) largeBlocks_.erase(event.address);
        } else if (action != MemoryAction::Count) {
            segments_.apply({.address = event.address, .size = event.size, .action = action});
        }
    }

    const AllocatorSettings& settings_;
    Rule rule_;
    SegmentSet segments_;
    std::set<std::uint64_t> largeBlocks_; // Their addresses. Small blocks are in other segments.
};

} // namespace

BlockSizes rebuildBlockSizes(const History& history, const Rewound& rewound,
                             const AllocatorSettings& settings) {
    auto sizes = Sizer(settings, Rule::Allocator).run(history, rewound);
    if (!sizes && settings.expandableSegments)
        sizes = Sizer(settings, Rule::AlwaysSplit).run(history, rewound);
    if (!sizes) sizes = Sizer(settings, Rule::Requested).run(history, rewound);
    return std::move(sizes.value());
}

} // namespace vramscope::snapshot
