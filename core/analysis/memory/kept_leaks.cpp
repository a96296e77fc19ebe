#include "core/analysis/memory/kept_leaks.h"

#include <cmath>

#include "core/analysis/memory/kept_graphs.h"
#include "core/analysis/memory/rounds.h"
#include "core/analysis/query/stages.h"
#include "core/torch/frameworks.h"

namespace vramscope {
namespace {

/// The latest know the most, and each costs a pass over its blocks.
constexpr std::size_t kMostAsked = 3;
/// A pile that predates the recording is taken to have grown as it does now, if it has this many steps'
/// worth.
constexpr std::int64_t kStepsBeforeAttach = 8;

/// One site's blocks in one pile.
struct Stake {
    const Pile* pile;
    MemoryEventId oldest, newest;
    std::size_t blocks = 0;
    double bytes = 0;
};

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
        for (const Pile& pile : piles_) {
            std::map<std::uint32_t, Stake> stakes;
            // A request that is under way has its own blocks, from the same line as those that leak.
            const Census& census = recording.censuses[pile.census];
            const Stage* request = census.reason != CensusReason::Oom
                                       ? stageAt(recording, StageKind::Request,
                                                 census.time - std::max<Duration>(0, census.pause))
                                       : nullptr;
            for (const MemoryEventId block : pile.blocks) {
                if (request != nullptr && memory.events[block].time >= request->range.start) continue;
                Stake& stake = stakes.try_emplace(sites_.indexOf(memory.events[block]), Stake{&pile, block})
                                   .first->second;
                stake.newest = block;
                ++stake.blocks;
                stake.bytes += static_cast<double>(memory.events[block].size);
            }
            for (const auto& [site, stake] : stakes) stakesOfSite_[site].push_back(stake);
        }
    }

    std::vector<Leak> run(std::vector<Leak> leaks) {
        std::vector<Leak> kept;
        std::ranges::stable_partition(
            leaks, [](const Leak& leak) { return leak.site.kind != Site::Kind::Unsampled; });
        for (const Leak& whole : leaks) {
            for (Leak& leak : partsOf(whole, kept)) {
                const auto known = leak.keeper ? find(kept, *leak.keeper) : kept.end();
                if (known == kept.end()) {
                    kept.push_back(std::move(leak));
                    continue;
                }
                known->bytesPerStep += leak.bytesPerStep;
                known->bytes += leak.bytes;
                ++known->lines;
            }
        }
        for (const Pile& pile : piles_) {
            if (pile.census != last_ || find(kept, pile) != kept.end()) continue;
            if (const auto leak = asOldPile(pile)) kept.push_back(*leak);
        }
        for (Leak& leak : kept) {
            if (!leak.keeper) continue;
            // After an early census the pile has grown on.
            const CensusReason reason = recording_.censuses[leak.keeper->census].reason;
            const bool isCurrent =
                reason == CensusReason::Detach || reason == CensusReason::Oom || reason == CensusReason::Exit;
            const std::int64_t measured = leak.bytes + (leak.regrows ? 0 : leak.keeper->earlierBytes);
            // A model that gains parameters had its own before, which are no part of the leak.
            if (recording_.owners[leak.keeper->owners[0]].kind == OwnerKind::Parameter &&
                !recording_.text(leak.keeper->container).ends_with("[*]")) {
                leak.keeper->earlierBytes = 0;
            } else {
                leak.bytes =
                    std::max(leak.keeper->bytes, isCurrent && leak.keeper->census == last_ ? 0 : measured);
            }
            leak.olderBytes = leak.unsampledBytes = 0;
            if (growsPastItsBound(*leak.keeper)) leak.keeper->bound = kUnknown;
            leak.keeper
                ->blocks = {}; // A search for the largest batch has thousands of OOMs, each with its leaks.
        }
        std::erase_if(kept, [this](const Leak& leak) {
            return leak.regrows && leak.keeper && namesKvCache(recording_.text(leak.keeper->container));
        });
        kept = withDictsJoined(std::move(kept));
        std::ranges::stable_sort(kept, std::greater<>(), &Leak::bytesPerStep);
        return kept;
    }

private:
    static std::vector<Leak>::iterator find(std::vector<Leak>& leaks, const Pile& pile) {
        return std::ranges::find_if(leaks, [&pile](const Leak& leak) {
            return leak.keeper && leak.keeper->container == pile.container;
        });
    }

    /// One for each container that the leak's line fills, or the leak as it is if none is known.
    std::vector<Leak> partsOf(const Leak& leak, std::vector<Leak>& known) {
        const std::uint32_t site = sites_.indexOf(memory_.events[leak.example]);
        std::vector<Stake> stakes = stakesOfSite_[site];
        // What unsampled steps have added to a known line's container is counted in that line's leak.
        if (leak.site.kind == Site::Kind::Unsampled)
            std::erase_if(stakes,
                          [&known](const Stake& stake) { return find(known, *stake.pile) != known.end(); });
        if (stakes.empty()) return {leak};
        const Stake most = *std::ranges::max_element(stakes, {}, &Stake::blocks);
        // A single block may just be the loop's variable, unless the leak is that of one tensor.
        if (most.blocks < (leak.regrows ? 1U : 2U)) return {leak};
        // Another container leaks too if it has kept the line's blocks from early to late.
        const std::size_t quarter = (most.newest.index() - most.oldest.index()) / 4;
        std::erase_if(stakes, [&](const Stake& stake) {
            return stake.pile != most.pile &&
                   (leak.regrows || stake.pile->census != most.pile->census || stake.blocks < kLeakEvidence ||
                    stake.oldest.index() > most.oldest.index() + quarter ||
                    stake.newest.index() + quarter < most.newest.index());
        });
        double bytes = 0;
        for (const Stake& stake : stakes) bytes += stake.bytes;
        std::vector<Leak> parts;
        for (const Stake& stake : stakes) {
            Leak& part = parts.emplace_back(leak);
            part.keeper = *stake.pile;
            if (stakes.size() == 1 || bytes <= 0) continue;
            const auto share = [](double amount) { return std::max<std::int64_t>(1, std::llround(amount)); };
            part.bytes = share(static_cast<double>(leak.bytes) * stake.bytes / bytes);
            const std::optional<std::int64_t> pace =
                leak.isPerStep && !recording_.isSampled() ? paceOf(stake, site) : std::nullopt;
            part.bytesPerStep =
                pace.value_or(share(static_cast<double>(leak.bytesPerStep) * stake.bytes / bytes));
        }
        return parts;
    }

    /// The bytes that it gains in a step, over the whole steps between its first new block and its last.
    std::optional<std::int64_t> paceOf(const Stake& stake, std::uint32_t site) {
        std::map<std::int64_t, std::int64_t> bytesByStep;
        for (const MemoryEventId id : stake.pile->blocks) {
            const MemoryEvent& block = memory_.events[id];
            if (block.action == MemoryAction::Alloc && sites_.indexOf(block) == site)
                bytesByStep[stepsBetween(recording_, memory_.space, 0, block.time)] += block.size;
        }
        if (bytesByStep.size() < 3) return std::nullopt;
        bytesByStep.erase(std::prev(bytesByStep.end()));
        const std::int64_t steps = bytesByStep.rbegin()->first - bytesByStep.begin()->first;
        bytesByStep.erase(bytesByStep.begin());
        std::int64_t bytes = 0;
        for (const auto& [step, made] : bytesByStep) bytes += made;
        return std::max<std::int64_t>(1, bytes / steps);
    }

    /// For `history['loss'][*]`, that is `history`. Empty if it is no list in a dict.
    std::string_view dictOf(const Pile& pile) const {
        const std::string_view path = recording_.text(pile.container);
        return path.ends_with("'][*]") ? path.substr(0, path.rfind("['")) : std::string_view();
    }

    /// The lists of one dict are one leak, if one line fills them. Those with a bound stay apart from the
    /// rest.
    std::vector<Leak> withDictsJoined(std::vector<Leak> leaks) const {
        std::vector<Leak> joined;
        std::map<std::tuple<Site, std::string_view, bool>, std::size_t> places;
        for (Leak& leak : leaks) {
            const std::string_view dict = leak.keeper ? dictOf(*leak.keeper) : "";
            const bool isBounded = leak.keeper && leak.keeper->bound != kUnknown;
            const std::size_t place =
                dict.empty() ? joined.size()
                             : places.try_emplace({leak.site, dict, isBounded}, joined.size()).first->second;
            if (place == joined.size()) {
                joined.push_back(std::move(leak));
                continue;
            }
            Leak& first = joined[place];
            first.bytesPerStep += leak.bytesPerStep;
            first.bytes += leak.bytes;
            if (first.keeper && leak.keeper) first.keeper->takeIn(*leak.keeper, std::string(dict) + "[*][*]");
        }
        return joined;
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

    const Rounds& allRounds() {
        if (!rounds_) rounds_ = roundsUpTo(recording_, memory_, momentOfLastCensus())[0];
        return *rounds_;
    }
    std::size_t momentOfLastCensus() const {
        return memory_.eventsBefore(recording_.censuses[last_].time + 1);
    }

    /// What has been made during the recording, by the number of its round.
    std::map<std::size_t, std::int64_t> newBytesByRound(const Pile& pile) {
        const std::vector<std::size_t>& ends = allRounds().ends;
        std::map<std::size_t, std::int64_t> bytes;
        for (const MemoryEventId block : pile.blocks) {
            if (memory_.events[block].action == MemoryAction::Alloc)
                bytes[std::ranges::upper_bound(ends, block.index()) - ends.begin()] +=
                    memory_.events[block].size;
        }
        return bytes;
    }

    /// A full deque keeps older steps too if each item leads to the one before, as a smoothed loss does.
    bool growsPastItsBound(const Pile& pile) {
        return pile.bound > 0 && pile.items >= pile.bound &&
               std::ssize(newBytesByRound(pile)) > 2 * pile.bound;
    }

    /// For a recording with too few steps to show a leak by itself.
    std::optional<Leak> asOldPile(const Pile& pile) {
        const std::int64_t newBlocks = std::ssize(pile.blocks) - pile.earlierBlocks;
        if (newBlocks < 2 || pile.items < kStepsBeforeAttach ||
            recording_.owners[pile.owners[0]].kind == OwnerKind::Optimizer)
            return std::nullopt;
        const Rounds& all = allRounds();
        const std::vector<std::size_t>& ends = all.ends;
        const std::map<std::size_t, std::int64_t> bytesByRound = newBytesByRound(pile);
        // The rounds at both ends are partial, and may have added nothing.
        const std::int64_t rounds = std::ssize(bytesByRound);
        if (ends.size() > 2 * kLeakEvidence || rounds < 2 || rounds + 1 < std::ssize(ends) ||
            pile.earlierBlocks * rounds < kStepsBeforeAttach * newBlocks || !hasGrown(pile, newBlocks))
            return std::nullopt;
        const std::int64_t unsampledSteps = recording_.isSampled() ? recording_.tallySums.back().steps : 0;
        return Leak{.site = sites_[sites_.indexOf(memory_.events[pile.blocks.back()])],
                    .example = pile.blocks.back(),
                    .bytesPerStep = std::max<std::int64_t>(
                        1, (pile.bytes - pile.earlierBytes) / (rounds + unsampledSteps)),
                    .steps = bytesByRound.size(),
                    .moment = momentOfLastCensus(),
                    .isPerStep = all.areSteps && !all.areRequests,
                    .isPerRequest = all.areRequests,
                    .keeper = pile};
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    SiteFinder sites_;
    CensusId first_, last_;
    std::vector<Pile> piles_;
    std::map<std::uint32_t, std::vector<Stake>> stakesOfSite_;
    std::optional<std::vector<Pile>> atFirst_;
    std::optional<Rounds> rounds_;
};

} // namespace

std::vector<Leak> findKeptLeaks(const Recording& recording, const SpaceMemory& memory) {
    std::vector<Leak> leaks = findLeaks(recording, memory);
    std::vector<CensusId> censuses = censusesOf(recording, memory.space);
    if (!censuses.empty() && censuses.back() != leadingCensus(recording, memory.space)) censuses.pop_back();
    if (!censuses.empty()) leaks = KeeperFinder(recording, memory, censuses).run(leaks);
    // Inference collects its results on purpose: tokens, labels, or what a framework gathers until its loop
    // ends.
    constexpr std::int64_t kLargestResult = 1 << 10;
    std::erase_if(leaks, [](const Leak& leak) {
        return leak.isOfInference &&
               (leak.bytesPerStep <= kLargestResult || (leak.marks & GathersOutputs) != 0);
    });
    addKeptGraphs(leaks, recording, memory);
    return leaks;
}

std::vector<Leak> findKeptLeaksBefore(const Recording& recording, const SpaceMemory& memory,
                                      MemoryEventId oom) {
    std::vector<Leak> leaks = findLeaksBefore(recording, memory, oom);
    const CensusId own = censusOfOom(recording, memory, oom);
    std::vector<CensusId> censuses = censusesOf(recording, memory.space);
    std::erase_if(censuses, [&](CensusId id) {
        return id != own && recording.censuses[id].time > memory.events[oom].time;
    });
    if (!censuses.empty()) leaks = KeeperFinder(recording, memory, censuses).run(leaks);
    addKeptGraphs(leaks, recording, memory, oom);
    return leaks;
}

} // namespace vramscope
