// A model of PyTorch's CUDA caching allocator for one device.
//
// A request is rounded and goes to a pool: one for each stream, size class and private pool. It takes the
// pool's smallest free block that fits, and leaves the rest to others unless that is too small. With no such
// block the allocator reserves a new segment, or maps pages of an expandable one. If the device refuses, it
// gives cached memory back and tries again. Freed blocks merge with their free neighbours, but stay reserved.
#pragma once

#include <vector>

#include "core/store/allocator_settings.h"

namespace vramscope {

class AllocatorModel {
public:
    /// 0 is none.
    using BlockId = std::uint32_t;

    /// How free blocks of one size are ranked. PyTorch did it by address, and now by the age of their
    /// segment.
    enum class TieBreak { OldestSegment, NewestSegment, RecordedAddress };

    struct Request {
        std::int64_t bytes;
        std::uint32_t arena;           // A stream in the default pool or in a private one.
        std::uint64_t recordedAddress; // Where the real allocator put it.
    };

    /// `privatePools` gives each arena's pool, or 0. Garbage is collected above `collectionLevel`.
    AllocatorModel(AllocatorSettings settings, TieBreak tieBreak,
                   const std::vector<std::uint16_t>& privatePools,
                   std::optional<std::int64_t> collectionLevel);

    /// More than any device has, and low enough that sums do not overflow.
    static constexpr std::int64_t kNoLimit = INT64_MAX / 4;

    /// The most that can be reserved.
    void setLimit(std::int64_t bytes) { limit_ = bytes; }
    /// Returns 0 when out of memory.
    BlockId allocate(const Request& request);
    void free(BlockId block);
    /// The block is freed, but another stream uses it. It may be freed early, when memory runs short.
    void holdBack(BlockId block);
    /// Frees a block that was held back, unless that has happened since `flushes()` was `flushesThen`.
    void complete(BlockId block, std::uint32_t flushesThen);
    std::uint32_t flushes() const { return flushes_; }
    /// Gives back what is cached in the default pool, or in one private pool.
    void emptyCache(std::uint16_t privatePool = 0);

    /// Takes over an ordinary segment, as one block in use.
    BlockId adopt(const Request& segment, bool isSmall);
    /// Cuts a block in use in two, and returns the part after the first `bytes`.
    BlockId cut(BlockId block, std::int64_t bytes);

    /// With the rest of its hole, where that was too small to leave.
    std::int64_t sizeOf(BlockId block) const { return blocks_[block].size; }
    std::int64_t reserved() const { return reserved_; }
    std::int64_t peakReserved() const { return peakReserved_; }
    std::int64_t retries() const { return retries_; }
    /// Where the block would be if its segment were at the recorded address of its first request.
    std::uint64_t addressOf(BlockId block) const { return blocks_[block].base + blocks_[block].offset; }

private:
    enum class State : std::uint8_t { Used, Held, Free, Unmapped };

    struct Block {
        std::int64_t size = 0, offset = 0;
        std::uint64_t base = 0, rank = 0; // Of its segment.
        std::uint64_t freedAt = 0;        // The pool's count of searches when it was freed.
        BlockId previous = 0, next = 0;
        std::uint32_t pool = 0;
        State state = State::Used;
    };

    struct Hole {
        std::int64_t size;
        std::uint64_t rank;
        std::int64_t offset;
        BlockId block;
        auto operator<=>(const Hole&) const = default;
    };

    struct Pool {
        bool isSmall = false;
        std::uint16_t privatePool = 0;
        std::vector<Hole> holes;       // Sorted.
        std::vector<BlockId> unmapped; // Of its expandable segment, in no order.
    };

    BlockId makeBlock(const Block& block);
    Hole holeOf(BlockId block) const;
    void list(BlockId block);
    void unlist(BlockId block);
    /// Merges an unlisted block with neighbours in its state, and lists it.
    void settle(BlockId block, State state);
    bool isWholeSegment(BlockId block) const {
        return blocks_[block].previous == 0 && blocks_[block].next == 0;
    }
    bool isOversize(std::int64_t size) const {
        return settings_.maxSplitSize && size >= *settings_.maxSplitSize;
    }
    std::uint64_t& searchesOf(const Pool& pool) {
        return searches_[pool.privatePool == 0 && !pool.isSmall ? 0 : 1];
    }

    BlockId takeCached(std::uint32_t pool, std::int64_t size);
    bool reserve(std::int64_t bytes);
    BlockId newSegment(std::uint32_t pool, std::int64_t size, std::uint64_t base);
    BlockId takeFromDevice(std::uint32_t pool, std::int64_t size, std::uint64_t base);
    BlockId expand(std::uint32_t pool, std::int64_t size, std::uint64_t base);
    std::int64_t pageSizeOf(BlockId block) const;
    void release(BlockId block);
    bool releaseOversize(std::uint32_t pool, std::int64_t size);
    void collectGarbage();

    AllocatorSettings settings_;
    TieBreak tieBreak_;
    std::optional<std::int64_t> collectionLevel_;
    std::int64_t limit_ = kNoLimit;
    std::vector<Block> blocks_{1};
    std::vector<BlockId> spareBlocks_;
    std::vector<BlockId> held_;
    std::vector<Pool> pools_;                 // Two for each arena: large, then small.
    std::array<std::uint64_t, 2> searches_{}; // In the default pools of large blocks, and in all others.
    std::uint64_t segments_ = 0;
    std::uint32_t flushes_ = 0;
    std::int64_t reserved_ = 0, peakReserved_ = 0, retries_ = 0;
};

} // namespace vramscope
