// Which event freed each block.
//
// Events are taken in sections. Where a block ends within its section follows from that section's events, so
// it need not stay in memory. The few blocks that outlive their section are listed apart, and that list is
// also a checkpoint for what is alive at any moment.
#pragma once

#include "core/store/index/pyramid.h"

namespace vramscope {

class BlockEnds {
public:
    /// To be called after each append to `events`.
    void update(const MemoryEvents& events, const MemoryEvent& newest);

    /// The event that freed the block made by event `origin`, or none while the block lives. An event that
    /// makes no block is its own end. In a live capture, the end may be newer than this snapshot.
    MemoryEventId of(std::size_t origin) const {
        const MemoryEventId end = ends_[origin].get();
        return end ? end : ofSurvivor(origin);
    }
    /// The events that made the blocks which are allocated after `moment` events, oldest first.
    std::vector<MemoryEventId> aliveAt(std::size_t moment) const;

private:
    static constexpr std::size_t kSectionRows = 16 * kPageRows;
    using End = LateValue<MemoryEventId>;

    struct Survivor {
        MemoryEventId origin;
        End end;
    };

    const Survivor* findSurvivor(std::size_t origin) const;
    MemoryEventId ofSurvivor(std::size_t origin) const;
    void closeSection(const MemoryEvents& events);

    PagedColumn<End, kSectionRows> ends_;
    Column<Survivor> survivors_;
};

} // namespace vramscope
