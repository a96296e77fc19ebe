#include "core/analysis/plan/run_matching.h"

#include <cmath>
#include <numeric>

#include "core/base/hash_map.h"
#include "core/base/text.h"

namespace vramscope::plan {
namespace {

/// The simplest first.
constexpr std::array<Powers, 7> kLaws{{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {0, 2}, {1, 2}, {2, 0}}};

double ratioOn(Axis axis, const SizedRun& base, const SizedRun& other) {
    return base.sizes.on(axis) > 0
               ? static_cast<double>(other.sizes.on(axis)) / static_cast<double>(base.sizes.on(axis))
               : 1;
}

bool varyAlong(Axis axis, const SizedRun& base, std::span<const SizedRun> others) {
    return std::ranges::any_of(others, [&](const SizedRun& run) { return ratioOn(axis, base, run) != 1; });
}

double factorOf(Powers law, const SizedRun& base, const SizedRun& other) {
    return law.factor(ratioOn(Axis::Batch, base, other), ratioOn(Axis::Sequence, base, other));
}

/// For each block, a number that the block made by the same line of another run has too.
std::vector<std::uint64_t> keysOf(const SizedRun& run) {
    constexpr int kFrames = 3; // The outer frames may differ, as may the folders.
    const Recording& recording = *run.recording;
    HashMap<std::uint64_t, std::uint64_t> byStack;
    std::vector<std::uint64_t> keys;
    for (const Block& block : run.table->blocks) {
        // A snapshot has no stacks in backward where a recording has them, or native ones.
        StackId stack = block.part == Part::Forward ? run.memory->events[block.event].stack : StackId();
        const auto [entry, isNew] = byStack.try_emplace(stack.raw());
        for (int depth = 0; isNew && stack && depth < kFrames; stack = recording.stacks[stack].parent) {
            const std::string_view file = fileNameOf(recording.text(recording.stacks[stack].file));
            if (!file.ends_with(".py")) continue;
            entry.value() = StirredHash()(std::pair(entry->second, StirredHash()(file)));
            ++depth;
        }
        keys.push_back(entry->second + static_cast<std::uint64_t>(block.part));
    }
    return keys;
}

/// The blocks before the first pass, and then those of each pass with what follows it.
std::vector<std::pair<std::size_t, std::size_t>> roundsOf(const Timetable& table) {
    std::vector<std::pair<std::size_t, std::size_t>> rounds{{0, 0}};
    for (const Pass& pass : table.passes) {
        rounds.back().second =
            std::ranges::lower_bound(table.blocks, pass.whole.start, {}, &Block::born) - table.blocks.begin();
        rounds.emplace_back(rounds.back().second, 0);
    }
    rounds.back().second = table.blocks.size();
    return rounds;
}

/// Myers's algorithm. Gives the pairs of a longest common subsequence, or of its start if too much differs.
template <class Matches>
std::vector<std::pair<int, int>> align(int firstCount, int secondCount, const Matches& matches) {
    constexpr int kMostEdits = 3000;
    std::vector<std::vector<int>> reach; // By edits and diagonal: how far into the first.
    const auto before = [&reach](int edits, int k) {
        return std::abs(k) <= edits ? reach[edits][(k + edits) / 2] : -1;
    };
    const auto startOf = [&](int edits, int k) {
        return edits == 0 ? 0
                          : std::max(before(edits - 1, k + 1), k > -edits ? before(edits - 1, k - 1) + 1 : 0);
    };
    int diagonal = 0, furthest = -1, lastEdits = 0;
    for (int edits = 0; edits <= kMostEdits && furthest < firstCount + secondCount; ++edits) {
        reach.emplace_back();
        for (int k = -edits; k <= edits; k += 2) {
            int x = startOf(edits, k);
            while (x < firstCount && x - k < secondCount && matches(x, x - k)) ++x;
            reach.back().push_back(x);
            if (x <= firstCount && x - k <= secondCount && 2 * x - k > furthest)
                std::tie(furthest, diagonal, lastEdits) = std::tuple(2 * x - k, k, edits);
        }
    }
    std::vector<std::pair<int, int>> pairs;
    for (int edits = lastEdits; edits >= 0; --edits) {
        const int start = startOf(edits, diagonal);
        for (int x = before(edits, diagonal); x-- > start;) pairs.emplace_back(x, x - diagonal);
        if (edits > 0) diagonal += start == before(edits - 1, diagonal + 1) ? 1 : -1;
    }
    return pairs;
}

/// Gives each block of one run its size in another, or 0.
class RunMatcher {
public:
    RunMatcher(const SizedRun& base, const SizedRun& other)
        : base_(base),
          other_(other),
          baseKeys_(keysOf(base)),
          otherKeys_(keysOf(other)),
          sizes_(baseKeys_.size()) {
        for (const Powers law : kLaws) factors_.push_back(factorOf(law, base, other));
        // A sequence that is cut by one token does not grow quite in proportion.
        if (base.sizes.sequence != other.sizes.sequence)
            slack_ = 2.5 / static_cast<double>(std::min(base.sizes.sequence, other.sizes.sequence));
    }

    std::vector<std::int64_t> run() {
        const auto baseRounds = roundsOf(*base_.table), otherRounds = roundsOf(*other_.table);
        for (std::size_t i = 0; i < baseRounds.size(); ++i) {
            // The other run may be shorter, or end in a failure. Its fullest round then serves for all.
            const bool hasTwin = i == 0 || i + 1 < otherRounds.size() || otherRounds.size() == 1;
            match(
                baseRounds[i],
                hasTwin
                    ? otherRounds[std::min(i, otherRounds.size() - 1)]
                    : otherRounds[other_.table->failure && otherRounds.size() > 2 ? otherRounds.size() - 2
                                                                                  : otherRounds.size() - 1]);
        }
        return std::move(sizes_);
    }

private:
    bool isPlausible(std::int64_t size, std::int64_t otherSize) const {
        const double ratio = static_cast<double>(otherSize) / static_cast<double>(size);
        // The square of the batch is rare, and would make too many sizes plausible.
        return std::ranges::any_of(std::span(factors_).first(factors_.size() - 1), [&](double factor) {
            return std::abs(ratio / factor - 1) <= (factor == 1 ? 0 : slack_);
        });
    }

    void match(std::pair<std::size_t, std::size_t> own, std::pair<std::size_t, std::size_t> theirs) {
        const std::vector<Block>&blocks = base_.table->blocks, &others = other_.table->blocks;
        std::vector<bool> isTaken(theirs.second - theirs.first);
        const auto pairs = align(
            static_cast<int>(own.second - own.first), static_cast<int>(isTaken.size()), [&](int x, int y) {
                const std::size_t i = own.first + x, j = theirs.first + y;
                // The order of the blocks from before a recording means nothing.
                return baseKeys_[i] == otherKeys_[j] &&
                       (blocks[i].born < 0 ? blocks[i].bytes == others[j].bytes
                                           : isPlausible(blocks[i].bytes, others[j].bytes));
            });
        for (const auto& [x, y] : pairs) {
            sizes_[own.first + x] = others[theirs.first + y].bytes;
            isTaken[y] = true;
        }
        std::multimap<std::int64_t, std::size_t> left;
        for (std::size_t y = 0; y < isTaken.size(); ++y) {
            if (!isTaken[y]) left.emplace(others[theirs.first + y].bytes, y);
        }
        for (const double factor : factors_) {
            for (std::size_t i = own.first; i < own.second; ++i) {
                const auto found = sizes_[i] == 0
                                       ? left.find(bytesNear(static_cast<double>(blocks[i].bytes) * factor))
                                       : left.end();
                if (found == left.end()) continue;
                sizes_[i] = found->first;
                left.erase(found);
            }
        }
    }

    const SizedRun &base_, &other_;
    std::vector<std::uint64_t> baseKeys_, otherKeys_;
    std::vector<double> factors_;
    double slack_ = 1e-6;
    std::vector<std::int64_t> sizes_;
};

/// Throws unless the runs tell apart any two laws that differ on an axis along which they vary.
void requireDistinctLaws(const SizedRun& base, std::span<const SizedRun> others) {
    if (!varyAlong(Axis::Batch, base, others) || !varyAlong(Axis::Sequence, base, others)) return;
    for (const Powers first : kLaws) {
        for (const Powers second : kLaws) {
            const auto areAlike = [&](const SizedRun& run) {
                return std::abs(factorOf(first, base, run) / factorOf(second, base, run) - 1) < 0.05;
            };
            if (first != second && std::max(first.batch, second.batch) < 2 &&
                std::ranges::all_of(others, areAlike))
                throw Refusal(Refusal::Reason::RunsChangeAlike);
        }
    }
}

void requireSameModel(const Timetable& first, const Timetable& second) {
    constexpr double kTolerance = 0.1; // The two may not tell buffers from other blocks equally well.
    const auto weightsOf = [](const Timetable& table) {
        const auto sizes = table.sizesOf(Purpose::Weight,
                                         table.passes.empty() ? table.end : table.passes.back().whole.start);
        return std::accumulate(sizes.begin(), sizes.end(), 0.0);
    };
    const double own = weightsOf(first), other = weightsOf(second);
    if (own > 0 && other > 0 && std::abs(own / other - 1) > kTolerance)
        throw Refusal(Refusal::Reason::RunsDiffer);
}

/// The most that any pass has.
double savedBlocksOf(const Timetable& table) {
    std::map<const Pass*, double> counts;
    double most = 0;
    for (const Block& block : table.blocks) {
        if (table.isSaved(block)) most = std::max(most, ++counts[table.passAt(block.born)]);
    }
    return most;
}

Growth fit(std::int64_t bytes, std::span<const std::int64_t> otherSizes, const SizedRun& base,
           std::span<const SizedRun> others) {
    const auto errorOf = [&](Powers law) {
        double error = 0;
        for (std::size_t run = 0; run < others.size(); ++run)
            error += std::abs(std::log(static_cast<double>(otherSizes[run]) / static_cast<double>(bytes) /
                                       factorOf(law, base, others[run])));
        return std::round(error * 1e9);
    };
    const Powers law = std::ranges::min(kLaws, {}, errorOf);
    const double factor = factorOf(law, base, others[0]);
    const double fixed =
        factor == 1
            ? 0
            : (static_cast<double>(otherSizes[0]) - static_cast<double>(bytes) * factor) / (1 - factor);
    return {law, law, law.batch + law.sequence == 1 ? std::llround(fixed) : 0};
}

} // namespace

Timetable passOfSize(const Timetable& table, std::size_t rank, std::size_t count) {
    const auto rounds = roundsOf(table);
    std::map<double, std::size_t> bySavedBytes;
    for (std::size_t i = 1; i < rounds.size(); ++i) {
        double bytes = 0;
        for (std::size_t j = rounds[i].first; j < rounds[i].second; ++j)
            bytes += table.isSaved(table.blocks[j]) ? static_cast<double>(table.blocks[j].bytes) : 0;
        if (bytes > 0) bySavedBytes[bytes] = i;
    }
    if (bySavedBytes.size() != count)
        throw Refusal(Refusal::Reason::OtherNumberOfSizes, {}, std::ssize(bySavedBytes));
    const std::size_t round = std::next(bySavedBytes.begin(), static_cast<std::ptrdiff_t>(rank))->second;
    Timetable single = table;
    single.passes = {table.passes[round - 1]};
    for (std::size_t i = rounds[0].second; i < single.blocks.size(); ++i) {
        if (i < rounds[round].first || i >= rounds[round].second) single.blocks[i].bytes = 0;
    }
    single.tidy();
    return single;
}

Growths growthsByRuns(const SizedRun& base, std::span<const SizedRun> others) {
    requireDistinctLaws(base, others);
    for (const SizedRun& other : others) {
        requireSameModel(*base.table, *other.table);
        constexpr double kMostMoreBlocks = 1.15;
        const bool isShorter = other.sizes.sequence < base.sizes.sequence &&
                               other.sizes.batch == base.sizes.batch && !other.table->failure;
        if (isShorter && savedBlocksOf(*base.table) > kMostMoreBlocks * savedBlocksOf(*other.table))
            throw Refusal(Refusal::Reason::Recurrence);
    }
    const std::vector<Block>& blocks = base.table->blocks;
    std::vector<std::vector<std::int64_t>> sizes;
    for (const SizedRun& other : others) sizes.push_back(RunMatcher(base, other).run());
    Growths growths(blocks.size());
    std::vector<std::size_t> unmatched;
    std::map<std::pair<std::int64_t, Purpose>, Growth> bySize; // One that grows, if any of that size does.
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        std::vector<std::int64_t> otherSizes;
        otherSizes.reserve(sizes.size());
        for (const auto& run : sizes) otherSizes.push_back(run[i]);
        if (std::ranges::count(otherSizes, 0) > 0) {
            unmatched.push_back(i);
            continue;
        }
        growths[i] = fit(blocks[i].bytes, otherSizes, base, others);
        Growth& known = bySize[{blocks[i].bytes, blocks[i].purpose}];
        if (known.powers == Powers()) known = growths[i];
    }
    const bool isCutShort =
        std::ranges::any_of(others, [](const SizedRun& run) { return run.table->failure.has_value(); });
    for (const Axis axis : {Axis::Batch, Axis::Sequence}) {
        // A batch of 1 saves a few copies less than any other. Without passes, the weights count too.
        const double leastShare = isCutShort ? 0 : base.table->passes.empty() ? 0.05 : 0.6;
        if (varyAlong(axis, base, others) && growingShare(*base.table, growths, axis) <= leastShare)
            throw Refusal(Refusal::Reason::RunsDiffer);
    }
    // A copy that only the larger run makes grows as the other blocks of its size.
    const Growths guesses = growthsBySize(*base.table);
    for (const std::size_t i : unmatched) {
        const auto alike = bySize.find({blocks[i].bytes, blocks[i].purpose});
        if (blocks[i].purpose != Purpose::Other || blocks[i].part == Part::Optimizer) continue;
        if (alike != bySize.end()) {
            growths[i] = alike->second;
        } else if (guesses[i].powers != Powers()) {
            growths[i] = {{1, 1}, isCutShort ? Powers{1, 1} : Powers()};
        }
    }
    return growths;
}

} // namespace vramscope::plan
