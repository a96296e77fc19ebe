#include "core/analysis/memory/kept_leaks.h"

#include "core/analysis/memory/rounds.h"

namespace vramscope {
namespace {

/// The latest know the most, and each costs a pass over its blocks.
constexpr std::size_t kMostAsked = 3;
/// A pile that predates the recording is taken to have grown as it does now, if it has this many steps'
/// worth.
constexpr std::int64_t kStepsBeforeAttach = 8;

class KeeperFinder {
public:
    KeeperFinder(const Recording& recording, const SpaceMemory& memory, const std::vector<CensusId>& censuses)
        : recording_(recording),
          memory_(memory),
          sites_(recording, true),
          first_(censuses[0]),
          last_(censuses.back()) {
        for (std::size_t i = censuses.size(); i-- > censuses.size() - std::min(kMostAsked, censuses.size());)
            std::ranges::move(pilesIn(recording, memory, censuses[i]), std::back_inserter(piles_));
        for (std::size_t pile = 0; pile < piles_.size(); ++pile) {
            std::map<std::uint32_t, std::size_t> counts;
            for (const MemoryEventId block : piles_[pile].blocks)
                ++counts[sites_.indexOf(memory.events[block])];
            for (const auto& [site, count] : counts) {
                if (auto& best = pileOfSite_[site]; count > best.second) best = {pile, count};
            }
        }
    }

    std::vector<Leak> run(const std::vector<Leak>& leaks) {
        std::vector<Leak> kept;
        for (const Leak& leak : leaks) {
            const Pile* pile = pileOf(leak);
            const auto known = pile != nullptr ? find(kept, *pile) : kept.end();
            if (known != kept.end()) {
                known->bytesPerStep += leak.bytesPerStep;
                known->bytes += leak.bytes;
                ++known->lines;
                continue;
            }
            kept.push_back(leak);
            if (pile != nullptr) kept.back().keeper = *pile;
        }
        for (const Pile& pile : piles_) {
            if (pile.census != last_ || find(kept, pile) != kept.end()) continue;
            if (const auto leak = asOldPile(pile)) kept.push_back(*leak);
        }
        for (Leak& leak : kept) {
            if (!leak.keeper) continue;
            leak.bytes =
                std::max(leak.keeper->bytes, leak.bytes + (leak.regrows ? 0 : leak.keeper->earlierBytes));
            leak.olderBytes = 0;
            leak.keeper
                ->blocks = {}; // A search for the largest batch has thousands of OOMs, each with its leaks.
        }
        std::ranges::stable_sort(kept, std::greater<>(), &Leak::bytesPerStep);
        return kept;
    }

private:
    static std::vector<Leak>::iterator find(std::vector<Leak>& leaks, const Pile& pile) {
        return std::ranges::find_if(leaks, [&pile](const Leak& leak) {
            return leak.keeper && leak.keeper->container == pile.container;
        });
    }

    /// A single block may just be the loop's variable, unless the leak is that of one tensor.
    const Pile* pileOf(const Leak& leak) {
        const auto found = pileOfSite_.find(sites_.indexOf(memory_.events[leak.example]));
        return found != pileOfSite_.end() && found->second.second >= (leak.regrows ? 1U : 2U)
                   ? &piles_[found->second.first]
                   : nullptr;
    }

    /// Whether it has more than it had, and has not only replaced old items with new ones.
    bool hasGrown(const Pile& pile, std::int64_t newBlocks) {
        // An OOM is itself evidence of growth.
        if (first_ == last_) return recording_.censuses[last_].reason == CensusReason::Oom;
        if (!atFirst_) atFirst_ = pilesIn(recording_, memory_, first_);
        const auto earlier = std::ranges::find(*atFirst_, pile.container, &Pile::container);
        return earlier != atFirst_->end() && pile.items > earlier->items + 1 &&
               2 * (std::ssize(pile.blocks) - std::ssize(earlier->blocks)) >= newBlocks;
    }

    /// For a recording with too few steps to show a leak by itself.
    std::optional<Leak> asOldPile(const Pile& pile) {
        const std::int64_t newBlocks = std::ssize(pile.blocks) - pile.earlierBlocks;
        if (newBlocks < 2 || pile.items < kStepsBeforeAttach ||
            recording_.owners[pile.owners[0]].kind == OwnerKind::Optimizer)
            return std::nullopt;
        const std::size_t moment = memory_.eventsBefore(recording_.censuses[last_].time + 1);
        if (!rounds_) rounds_ = roundsUpTo(recording_, memory_, moment)[0];
        const std::vector<std::size_t>& ends = rounds_->ends;
        std::map<std::size_t, std::int64_t> bytesByRound;
        for (const MemoryEventId block : pile.blocks) {
            if (memory_.events[block].action == MemoryAction::Alloc)
                bytesByRound[std::ranges::upper_bound(ends, block.index()) - ends.begin()] +=
                    memory_.events[block].size;
        }
        // The rounds at both ends are partial, and may have added nothing.
        const std::int64_t rounds = std::ssize(bytesByRound);
        if (ends.size() > 2 * kLeakEvidence || rounds < 2 || rounds + 1 < std::ssize(ends) ||
            pile.earlierBlocks * rounds < kStepsBeforeAttach * newBlocks || !hasGrown(pile, newBlocks))
            return std::nullopt;
        return Leak{.site = sites_[sites_.indexOf(memory_.events[pile.blocks.back()])],
                    .example = pile.blocks.back(),
                    .bytesPerStep = std::max<std::int64_t>(1, (pile.bytes - pile.earlierBytes) / rounds),
                    .steps = bytesByRound.size(),
                    .moment = moment,
                    .isPerStep = rounds_->areSteps,
                    .keeper = pile};
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    SiteFinder sites_;
    CensusId first_, last_;
    std::vector<Pile> piles_;
    /// The pile with the most of each site's blocks, and how many those are.
    std::map<std::uint32_t, std::pair<std::size_t, std::size_t>> pileOfSite_;
    std::optional<std::vector<Pile>> atFirst_;
    std::optional<Rounds> rounds_;
};

} // namespace

std::vector<Leak> findKeptLeaks(const Recording& recording, const SpaceMemory& memory) {
    const std::vector<Leak> leaks = findLeaks(recording, memory);
    std::vector<CensusId> censuses = censusesOf(recording, memory.space);
    if (!censuses.empty() && censuses.back() != leadingCensus(recording, memory.space)) censuses.pop_back();
    return censuses.empty() ? leaks : KeeperFinder(recording, memory, censuses).run(leaks);
}

std::vector<Leak> findKeptLeaksBefore(const Recording& recording, const SpaceMemory& memory,
                                      MemoryEventId oom) {
    const std::vector<Leak> leaks = findLeaksBefore(recording, memory, oom);
    const CensusId own = censusOfOom(recording, memory, oom);
    std::vector<CensusId> censuses = censusesOf(recording, memory.space);
    std::erase_if(censuses, [&](CensusId id) {
        return id != own && recording.censuses[id].time > memory.events[oom].time;
    });
    return censuses.empty() ? leaks : KeeperFinder(recording, memory, censuses).run(leaks);
}

} // namespace vramscope
