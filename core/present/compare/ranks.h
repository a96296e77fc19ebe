// How the ranks of one iteration compare, in words and tables.
#pragma once

#include "core/analysis/compare/ranks.h"
#include "core/present/tables/table.h"

namespace vramscope {

/// "rank 3"
std::string nameOf(const RankSummary& rank);
/// "iteration 10"
std::string nameOf(const Iteration& iteration);
/// Which rank stands out in memory, and which the others wait for.
std::string describe(const Iteration& iteration);

/// A row's `name` is also its rank's place in `ranks`.
Table rankTable(const Iteration& iteration);
/// Means and maxima over the ranks.
Table operatorsAcrossRanks(const Iteration& iteration);
Table kernelsAcrossRanks(const Iteration& iteration);

} // namespace vramscope
