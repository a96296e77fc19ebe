#include "core/ingest/census_rows.h"

#include <set>

#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

struct LiveBlock {
    std::uint64_t address;
    std::int64_t size;
    MemoryEventId id;
    bool isClaimed = false;
};

struct LiveSpace {
    static constexpr std::int64_t kUnbounded = INT64_MAX;

    std::vector<LiveBlock> blocks;      // By address.
    std::int64_t unlisted = kUnbounded; // Allocated bytes that are in no known block, and have no owner yet.
    std::set<std::uint64_t> claimedUnlisted;
    /// Only where the totals are an estimate: the addresses of the blocks that were made after the census.
    std::optional<std::set<std::uint64_t>> later;

    LiveBlock* find(const FoundBlock& found) {
        const auto block = std::ranges::lower_bound(blocks, found.address, {}, &LiveBlock::address);
        return block != blocks.end() && block->address == found.address && block->size >= found.bytes
                   ? &*block
                   : nullptr;
    }
    /// As the result of an operator that was running at the attach is missed.
    bool mayHaveMissed(const FoundBlock& found) const {
        return found.bytes <= unlisted ||
               (later && !later->contains(found.address) && !covers(found.address));
    }
    bool covers(std::uint64_t address) const {
        const auto next = std::ranges::upper_bound(blocks, address, {}, &LiveBlock::address);
        return next != blocks.begin() && std::cmp_less(address - next[-1].address, next[-1].size);
    }
};

struct Claim {
    Owner owner;
    std::vector<MemoryEventId> blocks;
};
using Claims = std::map<MemorySpace, Claim>;

void addBytes(std::int64_t& total, std::int64_t bytes) {
    total = std::min(total + bytes, Store::kMaxBytes);
}

class CensusWriter {
public:
    CensusWriter(Store& store, Symbols& symbols, CensusId census, const Moments& moments)
        : store_(store), symbols_(symbols), census_(census) {
        for (const auto& [space, moment] : moments) {
            // The total of pinned memory is only a sample, which may be older than the census.
            if (moment == 0 || space.allocator != Allocator::Torch) continue;
            const SpaceMemory& memory = store.current().memory.at(space);
            LiveSpace& live = spaces_[space];
            live.unlisted = std::max<std::int64_t>(0, memory.events[moment - 1].totals.allocated);
            for (const MemoryEventId id : blocksAliveAt(memory, moment)) {
                const MemoryEvent& block = memory.events[id];
                live.blocks.push_back({block.address, block.size, id});
                live.unlisted = std::max<std::int64_t>(0, live.unlisted - block.size);
            }
            std::ranges::sort(live.blocks, {}, &LiveBlock::address);
            if (space != kCpu || !store.current().metadata.notices.contains(notice::kCpuEstimate)) continue;
            std::set<std::uint64_t>& later = live.later.emplace();
            for (std::size_t i = moment; i < memory.events.size(); ++i) {
                if (memory.events[i].action == MemoryAction::Alloc) later.insert(memory.events[i].address);
            }
        }
    }

    void add(const FoundOwner& found) {
        Claims claims;
        for (const FoundBlock& block : found.blocks)
            claim(block, found.kind == OwnerKind::Native ? natives_ : claims);
        if (found.graphNodes > 0)
            (claims.empty() ? claims[kCpu] : claims.rbegin()->second).owner.graphNodes = found.graphNodes;
        for (auto& [space, claim] : claims) {
            Owner& owner = claim.owner;
            owner.path = symbols_.string(found.path);
            owner.container = textOrNone(found.container);
            owner.otherHolders = textOrNone(found.otherHolders);
            owner.shapes = textOrNone(found.shapes);
            owner.kind = found.kind;
            owner.isShared = found.isShared;
            owner.items = found.items;
            owner.bound = found.bound;
            owner.freedBytes = found.isShared ? 0 : owner.bytes;
            for (const FoundBlock& block : found.freedWithIt) {
                const LiveBlock* live = block.space == space ? spaces_[space].find(block) : nullptr;
                addBytes(owner.freedBytes, live != nullptr ? live->size : 0);
            }
            write(space, claim);
        }
    }

    void addTheRest() {
        for (const auto& [space, live] : spaces_) {
            Claim& claim = natives_[space];
            addBytes(claim.owner.bytes, live.unlisted != LiveSpace::kUnbounded ? live.unlisted : 0);
            for (const LiveBlock& block : live.blocks) {
                if (block.isClaimed) continue;
                addBytes(claim.owner.bytes, block.size);
                claim.blocks.push_back(block.id);
            }
        }
        for (auto& [space, claim] : natives_) {
            claim.owner.path = symbols_.string(kNativeOwner);
            claim.owner.kind = OwnerKind::Native;
            claim.owner.viewedBytes = claim.owner.bytes;
            if (claim.owner.bytes > 0) write(space, claim);
        }
    }

private:
    StringId textOrNone(const std::string& text) { return text.empty() ? StringId() : symbols_.string(text); }

    // A storage that is in no block was made after the census's moment, unless not all blocks are known. One
    // that only points into another's memory, as after a round trip through NumPy, adds nothing.
    void claim(const FoundBlock& found, Claims& claims) {
        if (!found.space.isValid() ||
            (found.space.allocator == Allocator::Borrowed && spaces_[kCpu].covers(found.address)))
            return;
        LiveSpace& live = spaces_[found.space];
        LiveBlock* block = live.find(found);
        if (block != nullptr
                ? std::exchange(block->isClaimed, true)
                : !live.mayHaveMissed(found) || !live.claimedUnlisted.insert(found.address).second)
            return;
        const std::int64_t bytes = block != nullptr ? block->size : found.bytes;
        Claim& claim = claims[found.space];
        addBytes(claim.owner.bytes, bytes);
        addBytes(claim.owner.viewedBytes, found.viewedBytes < found.bytes ? found.viewedBytes : bytes);
        claim.owner.tensors += found.tensors;
        if (block != nullptr) claim.blocks.push_back(block->id);
        if (block == nullptr && live.unlisted != LiveSpace::kUnbounded)
            live.unlisted -= std::min(live.unlisted, bytes);
    }

    void write(MemorySpace space, Claim& claim) {
        claim.owner.census = census_;
        claim.owner.space = space;
        const OwnerId id = store_.add(claim.owner);
        for (const MemoryEventId block : claim.blocks) store_.add(space, Holding{id, block});
    }

    Store& store_;
    Symbols& symbols_;
    CensusId census_;
    std::map<MemorySpace, LiveSpace> spaces_;
    Claims natives_;
};

} // namespace

Moments momentsNow(const Recording& recording) {
    Moments moments;
    for (const auto& [space, memory] : recording.memory) moments[space] = memory.events.size();
    return moments;
}

CensusId addCensus(Store& store, Symbols& symbols, const Census& census, const Moments& moments,
                   const std::vector<FoundOwner>& owners) {
    const CensusId id = store.add(census);
    CensusWriter writer(store, symbols, id, moments);
    for (const FoundOwner& owner : owners) writer.add(owner);
    writer.addTheRest();
    return id;
}

} // namespace vramscope
