#include "core/analysis/memory/leaks.h"

#include <set>

#include "core/analysis/memory/block_marks.h"
#include "core/analysis/memory/rounds.h"
#include "core/analysis/memory/unsampled_leaks.h"
#include "core/analysis/query/sampling.h"
#include "core/torch/frames.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

/// An OOM is itself evidence of growth, so fewer steps are enough before one.
constexpr std::size_t kEvidenceAtOom = 3;
/// Rounds that are not training steps need more evidence, since growth is more often intended there, as in a
/// cache during generation.
constexpr std::size_t kEvidenceWithoutSteps = 8;
constexpr std::size_t kEvidenceWithoutStepsAtOom = 4;

/// With more highs than this, the first is left out: it may be warm-up, long before the rest.
constexpr std::size_t kHighsToSpareOne = 3;
/// A leak sets new highs as often in the second half of its time as in the first, and a cache that fills sets
/// ever fewer. The second half must have this many for every hundred in the first, which leaves room for
/// uneven steps.
constexpr std::size_t kLateHighsPercent = 60;
/// One high in the second half could be chance, and shows no pace.
constexpr std::size_t kFewestLateHighs = 2;
/// The latest gaps between highs that show the rhythm of a leak which grows only every few steps.
constexpr std::size_t kRecentGaps = 12;
/// Growth has stopped once it has been quiet for this many times as long as it lately ever was.
constexpr std::size_t kSilenceFactor = 2;
/// A pile that has shrunk below this share of its high is being cleared.
constexpr std::int64_t kStillHeldPercent = 90;
/// How often one tensor must grow to count as a leak. Seven random sizes are in order only once in five
/// thousand times.
constexpr std::size_t kRisesOfOneTensor = 6;
/// Growing batches may shrink once, and besides in one step of this many, as at the end of an epoch.
constexpr std::size_t kFallsOneIn = 10;

/// A block that is alive at the ends of the rounds from `first` to `last`.
struct Survivor {
    MemoryEventId block;
    std::uint32_t first, last;
};

struct Level {
    std::int64_t blocks = 0, bytes = 0;
};

class LeakFinder {
public:
    LeakFinder(const Recording& recording, const SpaceMemory& memory, const Rounds& rounds,
               std::size_t evidence, std::size_t lastRequest)
        : recording_(recording),
          memory_(memory),
          rounds_(rounds),
          ends_(rounds.ends),
          evidence_(evidence),
          lastRequest_(lastRequest),
          sites_(recording, true),
          marks_(recording) {}

    std::vector<Leak> run() {
        gatherSurvivors();
        std::vector<Leak> leaks;
        std::vector<Leak> regrowing;
        for (std::uint32_t site = 0; site < survivors_.size(); ++site) {
            if (survivors_[site].size() < evidence_ || (rounds_.isOfLoop && isLetGo(site))) continue;
            // In rounds that are not steps, a site whose blocks have lived long and then been freed is taken
            // to clear its pile again. Examples are an unrolled RNN cell and the cache of one request.
            const auto longestLife = longestLifeOf(site);
            if (!rounds_.areSteps && longestLife >= kEvidenceAtOom) continue;
            auto leak = asPile(site, 1);
            if (!leak && longestLife > 0)
                // A leak can hide under a list that is cleared now and then, so count only blocks that have
                // outlived all that the site ever freed.
                leak = asPile(site, *longestLife + 1);
            if (!leak && !longestLife && rounds_.endsMidway) leak = asPile(site, 0);
            if (!leak && !rounds_.areListings) leak = asGrowingTensor(site);
            if (!leak) continue;
            leak->marks = marks_.of(memory_.events[leak->example]);
            (leak->regrows ? regrowing : leaks).push_back(*leak);
        }
        if (!regrowing.empty() && !batchesGrow(regrowing))
            leaks.insert(leaks.end(), regrowing.begin(), regrowing.end());
        return leaks;
    }

private:
    void gatherSurvivors() {
        std::uint32_t round = 0;
        for (std::size_t i = 0; i < ends_.back(); ++i) {
            while (ends_[round] <= i) ++round;
            const std::size_t end = memory_.endIndexOf(i);
            if (end < ends_[round]) continue;
            const auto last = static_cast<std::uint32_t>(
                std::upper_bound(ends_.begin() + round, ends_.end(), end) - ends_.begin() - 1);
            const Survivor survivor{MemoryEventId(i), round, last};
            const MemoryEvent& block = memory_.events[i];
            // The blocks of sampled steps and those of the others are judged apart, each by their own rounds.
            if (block.action == (rounds_.areListings ? MemoryAction::Alloc : MemoryAction::UnsampledBlock))
                continue;
            if (block.action == MemoryAction::ExistingBlock) {
                if (last + 1 < ends_.size()) evicted_.push_back(survivor);
                if (last + 1 == ends_.size() && !block.stack && block.category == MemoryCategory::Unknown)
                    ++olderBlocks_[block.requested];
                if (last + 1 < ends_.size() || !block.stack) continue;
            }
            if (isOptimizerState(block.stack) || growsByDesign(block) ||
                marks_.has(block, markOf(StageKind::Compilation)))
                continue;
            const std::uint32_t site = sites_.indexOf(block);
            if (site >= survivors_.size()) survivors_.resize(site + 1);
            survivors_[site].push_back(survivor);
        }
    }

    /// From token to token, a request's cache and outputs grow, and end with it. Only what outlives it can
    /// leak, unless memory runs out first.
    bool growsByDesign(const MemoryEvent& block) {
        return !rounds_.areSteps && marks_.has(block, markOf(StageKind::Request)) &&
               (!rounds_.endsMidway || marks_.has(block, MakesKvCache | markOf(StageKind::Prefill)));
    }

    /// An optimizer makes a parameter's state when that first gets a gradient. So its state can grow for many
    /// steps, and is no leak.
    bool isOptimizerState(StackId stack) {
        const auto [entry, isNew] = optimizerStacks_.try_emplace(stack.raw());
        if (!isNew) return entry->second;
        while (stack &&
               !isPythonFrame(recording_.text(recording_.stacks[stack].file), recording_.stacks[stack].line))
            stack = recording_.stacks[stack].parent;
        return entry.value() = stack && isInOptimizerPackage(recording_.text(recording_.stacks[stack].file));
    }

    /// The most rounds that one of the site's survivors lived before it was freed. Nothing if none was freed.
    std::optional<std::uint32_t> longestLifeOf(std::uint32_t site) const {
        std::optional<std::uint32_t> longest;
        for (const Survivor& survivor : survivors_[site]) {
            if (survivor.last + 1 < ends_.size())
                longest = std::max(longest.value_or(0), survivor.last - survivor.first);
        }
        return longest;
    }

    /// Whether most of what the site held after the last round was freed while the job went on.
    bool isLetGo(std::uint32_t site) const {
        std::int64_t balance = 0;
        for (const Survivor& survivor : survivors_[site]) {
            if (survivor.last + 1 == ends_.size() && survivor.first < survivor.last)
                balance += memory_.endIndexOf(survivor.block.index()) < lastRequest_ ? 1 : -1;
        }
        return balance > 0;
    }

    /// What the site holds at the end of each round, in blocks that have already lived through `age` ends.
    std::vector<Level> levelsOf(std::uint32_t site, std::uint32_t age, bool asRequested) const {
        std::vector<Level> levels(ends_.size() + 1);
        for (const Survivor& survivor : survivors_[site]) {
            if (survivor.first + age > survivor.last) continue;
            const MemoryEvent& block = memory_.events[survivor.block];
            const std::int64_t bytes = asRequested ? block.requestedOrSize() : block.size;
            for (const auto& [round, sign] :
                 {std::pair(survivor.first + age, 1), std::pair(survivor.last + 1, -1)}) {
                levels[round].blocks += sign;
                levels[round].bytes += sign * bytes;
            }
        }
        levels.pop_back();
        for (std::size_t i = 1; i < levels.size(); ++i)
            levels[i] = {levels[i].blocks + levels[i - 1].blocks, levels[i].bytes + levels[i - 1].bytes};
        return levels;
    }

    /// Whether new highs, given as rounds, still come at their earlier pace by round `last`.
    static bool goesOn(const std::vector<std::size_t>& highs, std::size_t last) {
        const std::size_t first = highs.size() > kHighsToSpareOne ? 1 : 0;
        std::size_t longestGap = 1;
        for (std::size_t i = std::max(first + 1, highs.size() - std::min(highs.size(), kRecentGaps));
             i < highs.size(); ++i)
            longestGap = std::max(longestGap, highs[i] - highs[i - 1]);
        if (last - highs.back() > kSilenceFactor * (longestGap - 1)) return false;
        const auto late = static_cast<std::size_t>(
            highs.end() - std::lower_bound(highs.begin(), highs.end(), (highs[0] + last + 1) / 2));
        return late >= kFewestLateHighs && 100 * late >= kLateHighsPercent * (highs.size() - late);
    }

    /// Whether the site's growth only replaces blocks from before the recording. A full cache looks like a
    /// leak after a late start: its new blocks have the site's stack, but those that it drops have none.
    bool replacesOlderBlocks(std::uint32_t site, const std::vector<std::size_t>& highs, Level growth) const {
        std::set<std::int64_t> sizes;
        for (const Survivor& survivor : survivors_[site]) sizes.insert(memory_.events[survivor.block].size);
        Level all;
        std::int64_t alike = 0;
        std::set<std::uint32_t> rounds;
        for (const Survivor& survivor : evicted_) {
            if (survivor.last < highs[0]) continue;
            const std::int64_t size = memory_.events[survivor.block].size;
            all = {all.blocks + 1, all.bytes + size};
            alike += sizes.contains(size) ? 1 : 0;
            rounds.insert(survivor.last);
        }
        // Older blocks go in at least half the rounds, and make up for the growth within a factor of two.
        return 2 * rounds.size() >= highs.size() - 1 &&
               (2 * alike >= growth.blocks ||
                (2 * all.bytes >= growth.bytes && all.bytes <= 2 * growth.bytes));
    }

    /// Makes the site's Leak, whose example is its newest live block that has lived through `age` ends.
    Leak leakOf(std::uint32_t site, std::uint32_t age, std::int64_t bytesPerStep, std::size_t steps) const {
        Leak leak{.site = sites_[site],
                  .bytesPerStep = bytesPerStep,
                  .steps = steps,
                  .moment = ends_.back(),
                  .isPerStep = rounds_.areSteps && !rounds_.areRequests,
                  .isPerRequest = rounds_.areRequests,
                  .isOfInference = rounds_.areRequests || !(rounds_.areSteps || rounds_.isOfLoop)};
        for (const Survivor& survivor : survivors_[site]) {
            if (survivor.last + 1 == ends_.size() && survivor.first + age <= survivor.last)
                leak.example = survivor.block;
        }
        return leak;
    }

    /// The site as a leak whose number of blocks grows, counting those that have lived through `age` ends.
    std::optional<Leak> asPile(std::uint32_t site, std::uint32_t age) const {
        const std::vector<Level> levels = levelsOf(site, age, false);
        std::vector<std::size_t> highs;
        for (std::size_t i = 1; i < levels.size(); ++i) {
            if (levels[i].blocks > levels[highs.empty() ? 0 : highs.back()].blocks) highs.push_back(i);
        }
        if (highs.size() < evidence_ || !goesOn(highs, levels.size() - 1) ||
            100 * levels.back().blocks < kStillHeldPercent * levels[highs.back()].blocks)
            return std::nullopt;
        if (age == 0) highs.pop_back(); // In the middle of a round, it also holds what that round needs.
        const std::size_t from = highs[highs.size() > kHighsToSpareOne ? 1 : 0];
        const Level growth{levels[highs.back()].blocks - levels[from].blocks,
                           levels[highs.back()].bytes - levels[from].bytes};
        if (growth.bytes <= 0 || replacesOlderBlocks(site, highs, growth)) return std::nullopt;
        // The line that marks a loop may run several times in one round, so there the leak's own pace counts.
        const std::size_t steps = rounds_.isOfLoop
                                      ? highs.end() - std::find(highs.begin(), highs.end(), from) - 1
                                      : highs.back() - from;
        Leak leak =
            leakOf(site, age, std::max<std::int64_t>(1, growth.bytes / static_cast<std::int64_t>(steps)),
                   rounds_.isOfLoop ? highs.size() : highs.back() - highs[0] + 1);
        // The newest blocks are too young to judge, but no more of them than a step's worth can be leaked.
        leak.bytes =
            std::min(levelsOf(site, 0, false).back().bytes,
                     levels[highs.back()].bytes + std::max<std::int64_t>(1, age) * leak.bytesPerStep);
        if (rounds_.areListings) {
            // A block counts `age` rounds after it was made.
            leak.bytesPerStep = std::max<std::int64_t>(
                1,
                growth.bytes / rounds_.stepsBetween(from - std::min<std::size_t>(from, age),
                                                    highs.back() - std::min<std::size_t>(highs.back(), age)));
            leak.steps = static_cast<std::size_t>(rounds_.stepsBetween(highs[0] - 1, highs.back()));
            return leak;
        }
        if (const auto older = olderBlocks_.find(memory_.events[leak.example].requested);
            older != olderBlocks_.end() && older->second >= std::ssize(highs))
            leak.olderBytes = older->second * memory_.events[leak.example].size;
        return leak;
    }

    /// The site as a leak that keeps the same number of blocks, and replaces them with larger ones.
    std::optional<Leak> asGrowingTensor(std::uint32_t site) {
        if (std::ranges::any_of(survivors_[site], [this](const Survivor& survivor) {
                return marks_.has(memory_.events[survivor.block], MakesKvCache);
            }))
            return std::nullopt;
        const std::vector<Level> levels = levelsOf(site, 0, true);
        const std::size_t last = levels.size() - (rounds_.endsMidway ? 2 : 1);
        std::size_t first = last;
        std::vector<std::size_t> highs;
        for (; first > 0 && levels[first - 1].bytes <= levels[first].bytes &&
               levels[first - 1].blocks == levels[first].blocks;
             --first) {
            if (levels[first - 1].bytes < levels[first].bytes) highs.push_back(first);
        }
        std::reverse(highs.begin(), highs.end());
        // A tensor that has grown for less than half of the rounds may only be in a passing phase.
        if (highs.size() < kRisesOfOneTensor || last - first < levels.size() / 2 || !goesOn(highs, last))
            return std::nullopt;
        Leak leak = leakOf(site, 0,
                           std::max<std::int64_t>(1, (levels[highs.back()].bytes - levels[highs[0]].bytes) /
                                                         rounds_.stepsBetween(highs[0], highs.back())),
                           static_cast<std::size_t>(rounds_.stepsBetween(first, last)) + 1);
        leak.regrows = true;
        leak.bytes = levels.back().bytes;
        return leak.example ? std::optional(leak) : std::nullopt;
    }

    /// Whether the job's other sites also allocate more from step to step. Then the suspects grow with the
    /// batches, as in generation or a curriculum, and are no leaks.
    bool batchesGrow(const std::vector<Leak>& suspects) {
        std::set<std::uint32_t> sites;
        std::size_t steps = ends_.size();
        for (const Leak& leak : suspects) {
            sites.insert(sites_.indexOf(memory_.events[leak.example]));
            steps = std::min(steps, leak.steps);
        }
        std::size_t rises = 0;
        std::size_t falls = 0;
        std::int64_t before = 0;
        for (std::size_t round = ends_.size() - steps + 1; round < ends_.size(); ++round) {
            std::int64_t bytes = 0;
            for (std::size_t i = ends_[round - 1]; i < ends_[round]; ++i) {
                const MemoryEvent& event = memory_.events[i];
                if (event.action == MemoryAction::Alloc && !sites.contains(sites_.indexOf(event)))
                    bytes += event.requestedOrSize();
            }
            rises += bytes > before ? 1 : 0;
            falls += bytes < std::exchange(before, bytes) ? 1 : 0;
        }
        return rises >= kLeakEvidence && falls <= 1 + steps / kFallsOneIn;
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    const Rounds& rounds_;
    const std::vector<std::size_t>& ends_;
    std::size_t evidence_;
    /// The index of the job's last allocation. What is freed later is freed as it ends.
    std::size_t lastRequest_;
    SiteFinder sites_;
    BlockMarks marks_;
    std::vector<std::vector<Survivor>> survivors_;     // By site.
    std::vector<Survivor> evicted_;                    // Older than the recording, and freed in it.
    std::map<std::int64_t, std::int64_t> olderBlocks_; // How many stackless ones last, by requested size.
    HashMap<std::uint64_t, bool> optimizerStacks_;
};

std::vector<Leak> findUpTo(const Recording& recording, const SpaceMemory& memory, std::size_t moment,
                           bool isOom) {
    std::size_t lastRequest = std::min(moment, memory.events.size() - 1);
    while (lastRequest > 0 && memory.events[lastRequest].action != MemoryAction::Alloc &&
           memory.events[lastRequest].action != MemoryAction::OutOfMemory)
        --lastRequest;
    std::vector<Leak> leaks;
    std::optional<Leak> unsampled;
    std::vector<Rounds> kinds = roundsUpTo(recording, memory, moment);
    if (recording.isSampled()) kinds.push_back(listedRoundsUpTo(recording, memory, moment));
    for (Rounds& rounds : kinds) {
        rounds.endsMidway = isOom && rounds.reachesEnd;
        if (rounds.endsMidway) rounds.ends.push_back(moment);
        if (rounds.endsMidway && !rounds.stepsDone.empty())
            rounds.stepsDone.push_back(stepsDoneAt(recording, memory.events[moment].time) + 1);
        const std::size_t evidence = !rounds.areSteps
                                         ? (isOom ? kEvidenceWithoutStepsAtOom : kEvidenceWithoutSteps)
                                     : isOom ? kEvidenceAtOom
                                             : kLeakEvidence;
        if (rounds.ends.size() <= evidence) continue;
        for (const Leak& leak : LeakFinder(recording, memory, rounds, evidence, lastRequest).run()) {
            const auto isKnown = [&leak](const Leak& other) { return other.site == leak.site; };
            if (leak.site.kind == Site::Kind::Unsampled) {
                unsampled = leak;
            } else if (!rounds.areListings && std::none_of(leaks.begin(), leaks.end(), isKnown)) {
                leaks.push_back(leak);
            }
        }
    }
    if (recording.isSampled()) addUnsampledParts(leaks, unsampled, recording, memory, moment);
    std::stable_sort(leaks.begin(), leaks.end(),
                     [](const Leak& a, const Leak& b) { return a.bytesPerStep > b.bytesPerStep; });
    return leaks;
}

} // namespace

bool isGarbage(const Recording& recording, const Leak& leak) {
    if (!leak.keeper) return false;
    const Owner& owner = recording.owners[leak.keeper->owners[0]];
    return owner.kind == OwnerKind::Garbage && !isLeftAtExit(recording, owner);
}

std::vector<Leak> findLeaks(const Recording& recording, const SpaceMemory& memory) {
    return findUpTo(recording, memory, memory.events.size(), false);
}

std::vector<Leak> findLeaksBefore(const Recording& recording, const SpaceMemory& memory, MemoryEventId oom) {
    std::vector<Leak> leaks = findUpTo(recording, memory, oom.index(), true);
    std::erase_if(leaks,
                  [&](const Leak& leak) { return memory.endIndexOf(leak.example.index()) < oom.index(); });
    return leaks;
}

} // namespace vramscope
