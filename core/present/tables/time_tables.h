#pragma once

#include "core/analysis/query/operator_totals.h"
#include "core/present/tables/table.h"

namespace vramscope {

Table stepTable(const Recording& recording, const Scope& scope);
/// By cause, or by single gap.
Table idleTable(const Recording& recording, Grouping grouping, const Scope& scope);

} // namespace vramscope
