// Compares the ranks of one iteration.
#pragma once

#include "core/analysis/tables.h"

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
    // For the median step, or for the whole recording if it has none.
    Duration period = kUnknown, compute = kUnknown, communication = kUnknown, dataWait = kUnknown;
    std::map<std::string, OwnCost> operators, kernels; // By name.

    /// "rank 3"
    std::string name() const { return worker.empty() ? "rank " + std::to_string(rank) : worker; }
    /// Takes what only `other` knows. A snapshot's memory is better than a trace's.
    void add(const RankSummary& other, bool otherHasBetterMemory);
};

RankSummary summariseRank(const Recording& recording);

struct Iteration {
    std::string name;
    std::optional<std::int64_t> number;
    std::vector<RankSummary> ranks; // In order.

    /// The one with the most OOMs, or else the highest peak. Null if none has memory.
    const RankSummary* worstInMemory() const;
    /// The one that the others wait for: it comes last to the collectives, and so spends least time in them.
    /// Null if the others do not wait for a twentieth of a step.
    const RankSummary* straggler() const;
    /// In sentences.
    std::vector<std::string> verdict() const;
};

/// A row's `name` is also its rank's place in `ranks`.
Table rankTable(const Iteration& iteration);
/// Means and maxima over the ranks.
Table operatorsAcrossRanks(const Iteration& iteration);
Table kernelsAcrossRanks(const Iteration& iteration);

} // namespace vramscope
