// Live blocks by address, for hooks that have a few nanoseconds. A general hash map takes twice as long here,
// and may throw. This one never allocates unless asked to, and has no destructor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace vramscope::agent {

class BlockTable {
public:
    struct Block {
        std::uint64_t address; // 0 in an empty place.
        std::int64_t size;
    };
    /// Kept apart, so that blocks which have none share fewer cache lines.
    struct Details {
        std::uint64_t stream = 0;
        std::int64_t rounding = 0; // What the allocator added to the request.
        bool isPending = false;    // Freed, but another stream still uses it.
    };

    /// False if the address is there already, or if makeRoom() is due.
    bool add(Block block) {
        if (room_ == 0) return false;
        std::uint32_t place = homeOf(block.address);
        for (; blocks_[place].address != 0; place = (place + 1) & mask_) {
            if (blocks_[place].address == block.address) return false;
        }
        blocks_[place] = block;
        --room_;
        return true;
    }

    Block* find(std::uint64_t address) {
        if (blocks_ == nullptr) return nullptr;
        for (std::uint32_t place = homeOf(address); blocks_[place].address != 0;
             place = (place + 1) & mask_) {
            if (blocks_[place].address == address) return blocks_ + place;
        }
        return nullptr;
    }

    void remove(Block* block) {
        const auto place = static_cast<std::uint32_t>(block - blocks_);
        block->address = 0;
        ++room_;
        if (blocks_[(place + 1) & mask_].address != 0) [[unlikely]]
            closeHole(place);
    }

    void describe(const Block* block, Details details) {
        details_[block - blocks_] = details;
        hasDetails_ = true;
    }
    Details detailsOf(const Block* block) const {
        return hasDetails_ ? details_[block - blocks_] : Details();
    }

    /// False if it is at its limit, or there is no memory.
    bool makeRoom() {
        constexpr std::uint32_t kFirstPlaces = 1024, kMostPlaces = 1 << 18;
        if (room_ > 0) return true;
        const std::uint32_t places = std::max(kFirstPlaces, 2 * (mask_ + 1));
        void* memory = places <= kMostPlaces ? std::calloc(places, sizeof(Block) + sizeof(Details)) : nullptr;
        if (memory == nullptr) return false;
        const BlockTable old = *this;
        blocks_ = static_cast<Block*>(memory);
        details_ = reinterpret_cast<Details*>(blocks_ + places);
        mask_ = places - 1;
        room_ = places / kPlacesForEach;
        old.forEach([this](const Block& block, const Details& details) {
            add(block);
            if (hasDetails_) describe(find(block.address), details);
        });
        std::free(old.blocks_);
        return true;
    }

    std::size_t size() const { return (mask_ + 1) / kPlacesForEach - room_; }

    template <class Visit>
    void forEach(const Visit& visit) const {
        for (std::size_t place = 0, left = size(); left > 0; ++place) {
            if (blocks_[place].address == 0) continue;
            visit(blocks_[place], detailsOf(blocks_ + place));
            --left;
        }
    }

    void clear() {
        if (size() > 0) std::fill_n(blocks_, mask_ + 1, Block{});
        room_ = (mask_ + 1) / kPlacesForEach;
    }

private:
    /// With a table this empty, a search mostly ends at its first place, as the processor expects.
    static constexpr std::uint32_t kPlacesForEach = 4;

    std::uint32_t homeOf(std::uint64_t address) const {
        return static_cast<std::uint32_t>(address * 0x9E3779B97F4A7C15 >> 40) & mask_;
    }

    /// Moves up the blocks that had to pass this place.
    [[gnu::noinline]] void closeHole(std::uint32_t hole) {
        for (std::uint32_t place = (hole + 1) & mask_; blocks_[place].address != 0;
             place = (place + 1) & mask_) {
            if (((place - homeOf(blocks_[place].address)) & mask_) < ((place - hole) & mask_)) continue;
            blocks_[hole] = blocks_[place];
            if (hasDetails_) details_[hole] = details_[place];
            blocks_[place].address = 0;
            hole = place;
        }
    }

    Block* blocks_ = nullptr;
    std::uint32_t mask_ = 0, room_ = 0;
    Details* details_ = nullptr;
    bool hasDetails_ = false;
};

} // namespace vramscope::agent
