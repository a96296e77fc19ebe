// The tables of who holds memory, in no particular order.
#pragma once

#include "core/analysis/memory/sites.h"
#include "core/analysis/query/operator_totals.h"
#include "core/present/tables/columns.h"
#include "core/present/tables/table.h"

namespace vramscope {

/// At the scope's moment.
Table aliveTable(const Recording& recording, const Scope& scope);
const TableColumns<SiteTotals>& siteColumns();
/// The most at the peak first.
std::vector<SiteTotals> rankedSites(const Recording& recording, MemorySpace space, TimeRange range);
/// Over the scope's range.
Table siteTable(const Recording& recording, const Scope& scope);

} // namespace vramscope
