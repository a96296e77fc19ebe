#include "core/analysis/compare/line_pairs.h"

#include <limits>
#include <ranges>
#include <span>

namespace vramscope {
namespace {

using Lines = std::span<const ProfileItem* const>;

/// What a line calls says more about it than its sizes do, which are what a change is likely to alter.
constexpr double kWeightOfOperators = 3;
/// An equal line number only breaks a tie, since an edit moves lines.
constexpr double kWeightOfLine = 0.1;
/// Trying every alignment costs the product of the two lengths. Generated code can go far beyond this.
constexpr std::size_t kMostPairsTried = 1'000'000;
/// Beyond it, a line is looked for only this many places to either side of its own.
constexpr std::size_t kReach = 128;

/// The smaller amount as a share of the larger, from 0 to 1.
double likeness(std::int64_t a, std::int64_t b) {
    return a == b ? 1
                  : std::max<double>(0, static_cast<double>(std::min(a, b))) /
                        std::max<double>(1, static_cast<double>(std::max(a, b)));
}

double scoreOf(const ProfileItem& a, const ProfileItem& b) {
    const double sameOperators =
        a.operators == b.operators ? 1
                                   : likeness(static_cast<std::int64_t>((a.operators & b.operators).count()),
                                              static_cast<std::int64_t>((a.operators | b.operators).count()));
    return 1 + kWeightOfOperators * sameOperators + likeness(a.allocations, b.allocations) +
           likeness(a.cost.allocated, b.cost.allocated) + (a.line == b.line ? kWeightOfLine : 0);
}

/// Equal for lines that differ in nothing but their place.
auto workOf(const ProfileItem& line) {
    return std::tuple(line.cost.allocated, line.allocations,
                      std::hash<decltype(line.operators)>()(line.operators));
}

bool isShort(Lines before, Lines after) {
    return before.size() * after.size() <= kMostPairsTried;
}

/// How many lines from the start of both are the same, and have all moved as far as the first, if they may.
template <class Range>
std::size_t unchangedLines(const Range& before, const Range& after, bool mayMove) {
    if (before.empty() || after.empty()) return 0;
    const auto shiftOf = [](const ProfileItem* a, const ProfileItem* b) {
        return std::int64_t{b->line} - a->line;
    };
    const std::int64_t shift = mayMove ? shiftOf(before.front(), after.front()) : 0;
    const auto isSame = [&](const ProfileItem* a, const ProfileItem* b) {
        return shiftOf(a, b) == shift && workOf(*a) == workOf(*b);
    };
    return std::ranges::mismatch(before, after, isSame).in1 - before.begin();
}

/// The places of the lines whose work no other line of either run has, as many as are in the same order.
std::vector<std::array<std::size_t, 2>> landmarksOf(Lines before, Lines after) {
    struct Sightings {
        std::size_t before = 0, after = 0, placeAfter = 0;
    };
    std::map<decltype(workOf(*before[0])), Sightings> byWork;
    for (const ProfileItem* line : before) ++byWork[workOf(*line)].before;
    for (std::size_t j = 0; j < after.size(); ++j) {
        Sightings& seen = byWork[workOf(*after[j])];
        ++seen.after;
        seen.placeAfter = j;
    }
    // The longest rising subsequence. `ends` has the lowest last place of a chain of each length.
    constexpr std::size_t kNone = SIZE_MAX;
    std::vector<std::array<std::size_t, 2>> ends;
    std::vector<std::array<std::size_t, 2>> previous(before.size(), {kNone, kNone});
    for (std::size_t i = 0; i < before.size(); ++i) {
        const Sightings& seen = byWork[workOf(*before[i])];
        if (seen.before != 1 || seen.after != 1) continue;
        const auto end =
            std::ranges::lower_bound(ends, seen.placeAfter, {}, [](const auto& at) { return at[1]; });
        if (end != ends.begin()) previous[i] = *std::prev(end);
        (end != ends.end() ? *end : ends.emplace_back()) = {i, seen.placeAfter};
    }
    for (std::size_t length = ends.size(); length > 1; --length)
        ends[length - 2] = previous[ends[length - 1][0]];
    return ends;
}

class LinePairer {
public:
    /// In a long function, first sets aside the two ends that no edit has touched.
    void pairAll(Lines before, Lines after) {
        std::size_t atEnd = 0;
        const auto restOf = [&atEnd](Lines lines) { return lines.first(lines.size() - atEnd); };
        for (const bool mayMove : {false, true}) {
            if (isShort(restOf(before), restOf(after))) break;
            const std::size_t atStart = unchangedLines(restOf(before), restOf(after), mayMove);
            pairOneToOne(before.first(atStart), after.first(atStart));
            before = before.subspan(atStart);
            after = after.subspan(atStart);
            atEnd += unchangedLines(std::views::reverse(restOf(before)), std::views::reverse(restOf(after)),
                                    mayMove);
        }
        pairBetweenLandmarks(restOf(before), restOf(after));
        pairOneToOne(before.last(atEnd), after.last(atEnd));
    }

    LinePairs take() { return std::move(result_); }

private:
    enum class Move : std::uint8_t { Pair, SkipEarlier, SkipLater };

    void pairOneToOne(Lines before, Lines after) {
        for (std::size_t i = 0; i < before.size(); ++i) result_.pairs.emplace_back(before[i], after[i]);
    }

    void pairBetweenLandmarks(Lines before, Lines after) {
        std::size_t i = 0, j = 0;
        if (!isShort(before, after)) {
            result_.isRough = true;
            for (const auto& [earlier, later] : landmarksOf(before, after)) {
                pairByScore(before.subspan(i, earlier - i), after.subspan(j, later - j));
                result_.pairs.emplace_back(before[earlier], after[later]);
                i = earlier + 1;
                j = later + 1;
            }
        }
        pairByScore(before.subspan(i), after.subspan(j));
    }

    /// Finds the way through the table of all pairs that scores most. In a large table it keeps to the
    /// diagonal.
    void pairByScore(Lines before, Lines after) {
        const std::size_t rows = before.size(), columns = after.size();
        const std::size_t reach = isShort(before, after) ? columns : kReach;
        const auto diagonalAt = [&](std::size_t i) { return i * columns / std::max<std::size_t>(1, rows); };
        const auto firstIn = [&](std::size_t i) { return diagonalAt(i) - std::min(diagonalAt(i), reach); };
        const auto lastIn = [&](std::size_t i) { return std::min(columns, diagonalAt(i + 1) + reach); };
        constexpr double kOffTheBand = -std::numeric_limits<double>::infinity();
        std::vector<std::vector<Move>> moves(rows);
        // The most that the lines from each place on can score, in this row and in the one below.
        std::vector<double> best(columns + 2, kOffTheBand), below(columns + 2);
        for (std::size_t i = rows; i-- > 0; std::swap(best, below)) {
            const std::size_t first = firstIn(i), last = lastIn(i);
            moves[i].resize(last + 1 - first);
            best[last + 1] = kOffTheBand;
            for (std::size_t j = last + 1; j-- > first;) {
                const double paired =
                    j < columns ? below[j + 1] + scoreOf(*before[i], *after[j]) : kOffTheBand;
                best[j] = std::max({paired, below[j], best[j + 1]});
                moves[i][j - first] = best[j] == paired     ? Move::Pair
                                      : best[j] == below[j] ? Move::SkipEarlier
                                                            : Move::SkipLater;
            }
            if (i > 0)
                std::ranges::fill(std::span(best).subspan(firstIn(i - 1), first - firstIn(i - 1)),
                                  kOffTheBand);
        }
        for (std::size_t i = 0, j = 0; i < rows || j < columns;) {
            const Move move = i < rows ? moves[i][j - firstIn(i)] : Move::SkipLater;
            result_.pairs.emplace_back(move != Move::SkipLater ? before[i++] : nullptr,
                                       move != Move::SkipEarlier ? after[j++] : nullptr);
        }
    }

    LinePairs result_;
};

} // namespace

LinePairs pairLines(ProfileItems before, ProfileItems after) {
    for (ProfileItems* items : {&before, &after}) std::ranges::stable_sort(*items, {}, &ProfileItem::line);
    LinePairer pairer;
    pairer.pairAll(before, after);
    return pairer.take();
}

} // namespace vramscope
