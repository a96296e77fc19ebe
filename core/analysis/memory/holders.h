// Who holds the memory at one moment.
#pragma once

#include <span>
#include <variant>

#include "core/analysis/memory/categories.h"
#include "core/analysis/memory/site_finder.h"
#include "core/analysis/query/group_by.h"

namespace vramscope {

struct StreamHandle {
    std::uint64_t value;
};
/// None for blocks that no census saw.
struct OwnerPath {
    StringId path;
    OwnerKind kind = OwnerKind::Python; // Any other if the path is that of a whole model or optimizer.
};
/// Bytes in blocks that the recording never saw.
struct Unlisted {};
/// A module is none for blocks from outside any. Blocks that are older than the recording have only that
/// site.
using BlockGroup = std::variant<Unlisted, Site, ModuleId, MemoryCategory, StreamHandle, OwnerPath>;

/// Null unless the group is a site with a stack.
const Site* locatedSite(const BlockGroup& group);

class BlockGrouper {
public:
    BlockGrouper(const Recording& recording, const SpaceMemory& memory, GroupBy grouping);

    /// Groups are numbered from 0, as they are met.
    std::uint32_t groupOf(MemoryEventId block);
    const BlockGroup& operator[](std::uint32_t group) const { return groups_[group]; }
    const SpaceMemory& memory() const { return memory_; }

private:
    std::uint32_t otherGroupOf(MemoryEventId block);

    const Recording& recording_;
    const SpaceMemory& memory_;
    GroupBy grouping_;
    std::optional<SiteFinder> sites_;
    std::optional<Categoriser> categories_;
    HashMap<std::uint64_t, OwnerId> owners_;
    HashMap<std::uint64_t, std::uint32_t> indexes_;
    std::vector<BlockGroup> groups_;
};

struct Holder {
    BlockGroup group;
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    MemoryEventId largest;
};

/// The most bytes first.
std::vector<Holder> holdersOf(BlockGrouper& grouper, std::span<const MemoryEventId> blocks);

/// The same for all that is allocated. Bytes in blocks that the recording never saw get a holder without any.
std::vector<Holder> holdersAt(BlockGrouper& grouper, std::size_t moment);

} // namespace vramscope
