// The answers of holders.h for blocks that come and go, without counting them all again.
#pragma once

#include <set>

#include "core/analysis/memory/block_turnover.h"
#include "core/analysis/memory/holders.h"

namespace vramscope {

class HolderTally {
public:
    explicit HolderTally(BlockGrouper& grouper) : grouper_(grouper) {}

    void add(MemoryEventId block);
    /// Ignores a block that it does not have.
    void remove(MemoryEventId block);

    std::int64_t bytes() const;
    /// The first `count` of holdersOf() its blocks.
    std::vector<Holder> largest(std::size_t count) const;

private:
    struct Entry {
        std::int64_t size;
        std::size_t arrival;
        MemoryEventId block;
        std::uint32_t group;

        /// The largest first, and of those the first to come.
        bool operator<(const Entry& other) const {
            return std::tie(other.size, arrival) < std::tie(size, other.arrival);
        }
    };
    /// Sums are unsigned, so that the sizes of a damaged file cannot overflow them.
    struct Group {
        std::uint64_t bytes = 0;
        std::set<Entry> blocks;
    };

    /// Less for more bytes.
    std::pair<std::uint64_t, std::uint32_t> rankOf(std::uint32_t group) const {
        return {~groups_[group].bytes, group};
    }

    BlockGrouper& grouper_;
    HashMap<std::uint64_t, Entry> entries_; // By block.
    std::vector<Group> groups_;
    std::set<std::pair<std::uint64_t, std::uint32_t>> ranking_; // Of the groups that have blocks.
    std::uint64_t bytes_ = 0;
    std::size_t arrivals_ = 0;
};

class RunningHolders {
public:
    explicit RunningHolders(BlockGrouper& grouper)
        : memory_(grouper.memory()), tally_(grouper), alive_(memory_) {}

    /// The first `count` of holdersAt() that moment, which must not be before the last one asked about.
    std::vector<Holder> largestAt(std::size_t moment, std::size_t count);

private:
    const SpaceMemory& memory_;
    HolderTally tally_;
    BlocksByEnd alive_;
    std::size_t moment_ = 0;
};

} // namespace vramscope
