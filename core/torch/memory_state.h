// A device's blocks and segments at one moment. A moment is the number of memory events up to it.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The events that made the blocks which are allocated at that moment, oldest first.
std::vector<MemoryEventId> blocksAliveAt(const SpaceMemory& memory, std::size_t moment);

/// The same for blocks that are freed, but that another stream still uses.
std::vector<MemoryEventId> blocksPendingAt(const SpaceMemory& memory, std::size_t moment);

struct Segment {
    struct Block {
        std::uint64_t address;
        std::int64_t size;
        MemoryEventId origin;
        bool isPending;
    };

    MemoryEvent row;           // What reserved it, with its present address and size.
    std::vector<Block> blocks; // By address.

    std::uint64_t end() const { return row.address + row.size; }
    bool isExpandable() const;
    /// Whether it serves requests of up to 1 MiB.
    bool isSmall() const;
    std::int64_t usedBytes() const;

    /// Calls `visit(address, size, block)` for each block, and with a null block for each hole.
    template <class Visit>
    void forEachPart(const Visit& visit) const {
        std::uint64_t next = row.address;
        for (const Block& block : blocks) {
            if (block.address != next) visit(next, static_cast<std::int64_t>(block.address - next), nullptr);
            visit(block.address, block.size, &block);
            next = block.address + block.size;
        }
        if (next != end()) visit(next, static_cast<std::int64_t>(end() - next), nullptr);
    }
};

struct Layout {
    /// By address. Pieces of an expandable segment that touch are one, since blocks can span them.
    std::vector<Segment> segments;
    std::vector<Segment::Block> strays; // In no known segment.
};

Layout layoutAt(const SpaceMemory& memory, std::size_t moment);

/// False for the CPU, traces and logs.
bool knowsSegments(const SpaceMemory& memory);

} // namespace vramscope
