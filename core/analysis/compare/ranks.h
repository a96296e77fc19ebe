// Compares the ranks of one iteration.
#pragma once

#include "core/analysis/time/collective_times.h"
#include "core/store/recording.h"

namespace vramscope {

/// Of an operator or a kernel, for the mean step.
struct OwnCost {
    Duration cpu = kUnknown, gpu = kUnknown;
    std::int64_t allocated = kUnknown;
};

/// What is kept of a recording, so that hundreds fit in memory. Any figure may be kUnknown.
struct RankSummary {
    std::int64_t rank = 0;
    std::string worker;             // In place of a rank, where neither the file nor its name gives one.
    std::vector<std::string> paths; // One file, or a snapshot and a trace.
    std::int64_t peakAllocated = kUnknown, peakReserved = kUnknown, ooms = kUnknown;
    Duration stepTime = kUnknown;
    std::int64_t steps = 0; // Of which the next figures are the medians.
    // For the median step, or for the whole recording if it has none.
    Duration period = kUnknown, compute = kUnknown, communication = kUnknown, dataWait = kUnknown;
    std::map<std::string, OwnCost> operators, kernels; // By name.
    CollectiveCalls collectives;

    /// Takes what only `other` knows. A snapshot's memory is better than a trace's.
    void add(const RankSummary& other, bool otherHasBetterMemory);
};

RankSummary summariseRank(const Recording& recording);

struct Straggler {
    const RankSummary* rank;
    Duration wait; // How much longer the others spend in collectives.
    /// How much longer it takes than the others, if that explains most of the wait. At most one.
    std::optional<Duration> extraDataWait, extraCompute;
    bool isGuess = false; // Any rank may be late once.
};

struct Iteration {
    std::optional<std::int64_t> number;
    std::string series;             // What its files' names share, if they have no number.
    bool isAtExit = false;          // It was written as the job ended.
    std::size_t round = 0;          // Numbers the iterations that agree in the three fields above.
    std::vector<RankSummary> ranks; // In order.

    /// The one with the most OOMs, or else the highest peak. Null if none has memory.
    const RankSummary* worstInMemory() const;
    /// Whether the rank ran out of memory, or its peak is clearly above the median.
    bool standsOutInMemory(const RankSummary& rank) const;
    /// The one that the others wait for: it comes last to the collectives, and so spends least time in them.
    std::optional<Straggler> straggler() const;
    std::vector<CollectiveTime> collectives() const;
    /// The figure's lower median over the ranks that know it, apart from `except`.
    std::int64_t medianOf(std::int64_t RankSummary::*figure, const RankSummary* except = nullptr) const;
};

/// An operator's or a kernel's cost for one step.
struct CostAcrossRanks {
    std::string name;
    OwnCost mean, most;
    std::int64_t slowestRank = 0; // Where its GPU time, or else its CPU time, is highest.
};

/// `costs` is RankSummary::operators or kernels. The longest first.
std::vector<CostAcrossRanks> costsAcrossRanks(const Iteration& iteration,
                                              decltype(&RankSummary::operators) costs);

} // namespace vramscope
