// Who holds the memory at one moment.
#pragma once

#include <span>

#include "core/analysis/memory/categories.h"
#include "core/analysis/memory/group_by.h"
#include "core/analysis/memory/site_finder.h"

namespace vramscope {

/// One line on how to record what the grouping needs, if the recording lacks it.
std::string whyNoGroups(const Recording& recording, GroupBy grouping);

class BlockGrouper {
public:
    BlockGrouper(const Recording& recording, const DeviceMemory& memory, GroupBy grouping);

    /// Groups are numbered from 0, as they are met.
    std::uint32_t groupOf(MemoryEventId block);
    /// Only a call site has a frame.
    const Site& operator[](std::uint32_t group) const { return sites_ ? (*sites_)[group] : groups_[group]; }
    const DeviceMemory& memory() const { return memory_; }

private:
    const Recording& recording_;
    const DeviceMemory& memory_;
    GroupBy grouping_;
    std::optional<SiteFinder> sites_;
    std::optional<Categoriser> categories_;
    HashMap<std::uint64_t, std::uint32_t> indexes_;
    std::vector<Site> groups_;
};

struct Holder {
    Site site;
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    MemoryEventId largest;
};

/// The most bytes first.
std::vector<Holder> holdersOf(BlockGrouper& grouper, std::span<const MemoryEventId> blocks);

/// The same for all that is allocated. Bytes in blocks that the recording never saw get a holder without any.
std::vector<Holder> holdersAt(BlockGrouper& grouper, std::size_t moment);

} // namespace vramscope
