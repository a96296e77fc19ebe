#include "core/analysis/allocator/model.h"

#include <algorithm>
#include <utility>

#include "core/torch/allocator_rules.h"

namespace vramscope {
namespace {

/// An expandable segment has more addresses than the device has bytes.
constexpr std::int64_t kAddressSpace = std::int64_t{5} << 58;

std::int64_t roundedUp(std::int64_t size, std::int64_t unit) {
    return (size + unit - 1) / unit * unit;
}

} // namespace

AllocatorModel::AllocatorModel(AllocatorSettings settings, TieBreak tieBreak,
                               const std::vector<std::uint16_t>& privatePools,
                               std::optional<std::int64_t> collectionLevel)
    : settings_(std::move(settings)), tieBreak_(tieBreak), collectionLevel_(collectionLevel) {
    for (const std::uint16_t pool : privatePools) {
        pools_.push_back({false, pool});
        pools_.push_back({true, pool});
    }
}

AllocatorModel::BlockId AllocatorModel::makeBlock(const Block& block) {
    if (spareBlocks_.empty()) {
        blocks_.push_back(block);
        return static_cast<BlockId>(blocks_.size() - 1);
    }
    const BlockId id = spareBlocks_.back();
    spareBlocks_.pop_back();
    blocks_[id] = block;
    return id;
}

AllocatorModel::Hole AllocatorModel::holeOf(BlockId block) const {
    return {blocks_[block].size, blocks_[block].rank, blocks_[block].offset, block};
}

void AllocatorModel::list(BlockId block) {
    Pool& pool = pools_[blocks_[block].pool];
    if (blocks_[block].state == State::Unmapped) return pool.unmapped.push_back(block);
    blocks_[block].freedAt = searchesOf(pool);
    const Hole hole = holeOf(block);
    pool.holes.insert(std::lower_bound(pool.holes.begin(), pool.holes.end(), hole), hole);
}

void AllocatorModel::unlist(BlockId block) {
    Pool& pool = pools_[blocks_[block].pool];
    if (blocks_[block].state == State::Unmapped) {
        std::erase(pool.unmapped, block);
    } else {
        pool.holes.erase(std::lower_bound(pool.holes.begin(), pool.holes.end(), holeOf(block)));
    }
}

void AllocatorModel::settle(BlockId id, State state) {
    Block& block = blocks_[id];
    block.state = state;
    for (const BlockId neighbour : {block.previous, block.next}) {
        const Block& other = blocks_[neighbour];
        if (neighbour == 0 || other.state != state) continue;
        unlist(neighbour);
        block.size += other.size;
        if (neighbour == block.previous) {
            block.offset = other.offset;
            block.previous = other.previous;
            if (block.previous != 0) blocks_[block.previous].next = id;
        } else {
            block.next = other.next;
            if (block.next != 0) blocks_[block.next].previous = id;
        }
        spareBlocks_.push_back(neighbour);
    }
    list(id);
}

AllocatorModel::BlockId AllocatorModel::cut(BlockId block, std::int64_t bytes) {
    Block rest = blocks_[block];
    rest.size -= bytes;
    rest.offset += bytes;
    rest.previous = block;
    const BlockId id = makeBlock(rest);
    if (rest.next != 0) blocks_[rest.next].previous = id;
    blocks_[block].next = id;
    blocks_[block].size = bytes;
    return id;
}

AllocatorModel::BlockId AllocatorModel::takeCached(std::uint32_t pool, std::int64_t size) {
    ++searchesOf(pools_[pool]);
    std::vector<Hole>& holes = pools_[pool].holes;
    auto best = std::partition_point(holes.begin(), holes.end(),
                                     [size](const Hole& hole) { return hole.size < size; });
    if (best == holes.end()) return 0;
    // A hole that can grow counts as large as it can become.
    const auto reach = [this](const Hole& hole) {
        const Block& next = blocks_[blocks_[hole.block].next];
        return hole.size + (next.state == State::Unmapped ? next.size : 0);
    };
    while (settings_.expandableSegments && best + 1 != holes.end() && reach(best[1]) < reach(*best)) ++best;
    const std::int64_t waste = settings_.maxNonSplitRounding.value_or(settings_.largeSegmentSize);
    if (isOversize(size) ? best->size >= size + waste : isOversize(best->size)) return 0;
    const BlockId block = best->block;
    holes.erase(best);
    return block;
}

bool AllocatorModel::reserve(std::int64_t bytes) {
    if (reserved_ + bytes > limit_) return false;
    peakReserved_ = std::max(peakReserved_, reserved_ += bytes);
    return true;
}

AllocatorModel::BlockId AllocatorModel::newSegment(std::uint32_t pool, std::int64_t size,
                                                   std::uint64_t base) {
    ++segments_;
    const std::uint64_t rank = tieBreak_ == TieBreak::OldestSegment   ? segments_
                               : tieBreak_ == TieBreak::NewestSegment ? ~segments_
                                                                      : base;
    return makeBlock({.size = size, .base = base, .rank = rank, .pool = pool});
}

AllocatorModel::BlockId AllocatorModel::adopt(const Request& segment, bool isSmall) {
    peakReserved_ = std::max(peakReserved_, reserved_ += segment.bytes);
    return newSegment(2 * segment.arena + (isSmall ? 1 : 0), segment.bytes, segment.recordedAddress);
}

AllocatorModel::BlockId AllocatorModel::takeFromDevice(std::uint32_t pool, std::int64_t size,
                                                       std::uint64_t base) {
    const std::int64_t segmentSize = segmentSizeFor(settings_, size);
    if (!settings_.expandableSegments) return reserve(segmentSize) ? newSegment(pool, segmentSize, base) : 0;
    // A cap on the process is checked as for an ordinary segment.
    return settings_.memoryFraction < 1 && reserved_ + segmentSize > limit_ ? 0 : expand(pool, size, base);
}

std::int64_t AllocatorModel::pageSizeOf(BlockId block) const {
    return pools_[blocks_[block].pool].isSmall ? kSmallSegment : settings_.largeSegmentSize;
}

/// Takes the lowest stretch of free and unmapped blocks that is long enough, and maps what it lacks.
AllocatorModel::BlockId AllocatorModel::expand(std::uint32_t pool, std::int64_t size, std::uint64_t base) {
    if (pools_[pool].unmapped.empty()) settle(newSegment(pool, kAddressSpace, base), State::Unmapped);
    BlockId block = 0;
    for (BlockId start : pools_[pool].unmapped) {
        if (blocks_[blocks_[start].previous].state == State::Free) start = blocks_[start].previous;
        std::int64_t room = 0;
        for (BlockId id = start; room < size && blocks_[id].state >= State::Free; id = blocks_[id].next)
            room += blocks_[id].size;
        if (room >= size && (block == 0 || blocks_[start].offset < blocks_[block].offset)) block = start;
    }
    while (block != 0 && (blocks_[block].state == State::Unmapped || blocks_[block].size < size)) {
        const bool isMapped = blocks_[block].state == State::Free;
        const std::int64_t lacking = size - (isMapped ? blocks_[block].size : 0);
        if (isMapped) block = blocks_[block].next;
        const std::int64_t bytes = std::min(blocks_[block].size, roundedUp(lacking, pageSizeOf(block)));
        if (!reserve(bytes)) return 0;
        unlist(block);
        if (bytes < blocks_[block].size) list(cut(block, bytes));
        settle(block, State::Free);
    }
    if (block != 0) unlist(block);
    return block;
}

AllocatorModel::BlockId AllocatorModel::allocate(const Request& request) {
    const std::int64_t size = roundedSize(settings_, request.bytes);
    const bool isSmall = size <= kLargestSmallBlock;
    const std::uint32_t pool = 2 * request.arena + (isSmall ? 1 : 0);
    BlockId block = takeCached(pool, size);
    if (block == 0) {
        collectGarbage();
        block = takeFromDevice(pool, size, request.recordedAddress);
    }
    if (block == 0 && releaseOversize(pool, size))
        block = takeFromDevice(pool, size, request.recordedAddress);
    if (block == 0) {
        ++retries_;
        emptyCache();
        if ((block = takeFromDevice(pool, size, request.recordedAddress)) == 0) return 0;
    }
    const std::int64_t rest = blocks_[block].size - size;
    if (isSmall || settings_.expandableSegments ? rest >= kSmallestBlock : splits(settings_, size, rest)) {
        const BlockId remainder = cut(block, size);
        blocks_[remainder].state = State::Free;
        list(remainder);
    }
    blocks_[block].state = State::Used;
    return block;
}

void AllocatorModel::free(BlockId block) {
    settle(block, State::Free);
}

void AllocatorModel::holdBack(BlockId block) {
    blocks_[block].state = State::Held;
    held_.push_back(block);
}

void AllocatorModel::complete(BlockId block, std::uint32_t flushesThen) {
    if (flushesThen != flushes_) return;
    held_.erase(std::find(held_.begin(), held_.end(), block));
    free(block);
}

/// Gives a free block back to the device: an ordinary segment if the block is all of it, or the whole pages
/// of an expandable one.
void AllocatorModel::release(BlockId block) {
    if (!settings_.expandableSegments) {
        if (!isWholeSegment(block)) return;
        unlist(block);
        reserved_ -= blocks_[block].size;
        return spareBlocks_.push_back(block);
    }
    const std::int64_t page = pageSizeOf(block);
    const std::int64_t lead = roundedUp(blocks_[block].offset, page) - blocks_[block].offset;
    const std::int64_t bytes = (blocks_[block].size - lead) / page * page;
    if (bytes <= 0) return;
    unlist(block);
    if (lead > 0) {
        const BlockId pages = cut(block, lead);
        list(std::exchange(block, pages));
    }
    if (bytes < blocks_[block].size) list(cut(block, bytes));
    reserved_ -= bytes;
    settle(block, State::Unmapped);
}

void AllocatorModel::emptyCache(std::uint16_t privatePool) {
    for (const BlockId block : std::exchange(held_, {})) free(block);
    ++flushes_;
    for (const Pool& pool : pools_) {
        if (pool.privatePool != privatePool) continue;
        for (const Hole& hole : std::vector(pool.holes)) release(hole.block);
    }
}

/// Gives back one cached block of at least max_split_size that is large enough for the request, or else the
/// largest such blocks until they add up. Returns whether they did.
bool AllocatorModel::releaseOversize(std::uint32_t pool, std::int64_t size) {
    if (!settings_.maxSplitSize || settings_.expandableSegments) return false;
    const std::int64_t wanted = std::max(size, *settings_.maxSplitSize);
    const std::vector<Hole> holes = pools_[pool].holes;
    const auto single = std::partition_point(holes.begin(), holes.end(),
                                             [wanted](const Hole& hole) { return hole.size < wanted; });
    const std::int64_t before = reserved_;
    if (single != holes.end()) release(single->block);
    for (auto hole = holes.rbegin(); single == holes.end() && hole != holes.rend() &&
                                     before - reserved_ < wanted && isOversize(hole->size);
         ++hole)
        release(hole->block);
    return before - reserved_ >= wanted;
}

/// In rounds, gives back the whole free large segments that have been idle for longer than the average.
void AllocatorModel::collectGarbage() {
    while (collectionLevel_ && reserved_ > *collectionLevel_) {
        std::vector<std::pair<std::uint64_t, BlockId>> idle;
        for (const Pool& pool : pools_) {
            for (const Hole& hole : pool.holes) {
                if (!pool.isSmall && pool.privatePool == 0 && isWholeSegment(hole.block))
                    idle.emplace_back(searches_[0] - blocks_[hole.block].freedAt, hole.block);
            }
        }
        if (idle.empty()) return;
        std::uint64_t total = 0;
        for (const auto& [age, block] : idle) total += age;
        for (const auto& [age, block] : idle) {
            if (age * idle.size() >= total) release(block);
        }
    }
}

} // namespace vramscope
