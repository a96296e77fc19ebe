// The tables of operators, kernels and modules, in no particular order.
#pragma once

#include "core/analysis/operator_totals.h"
#include "core/analysis/table.h"

namespace vramscope {

Table operatorTable(const Recording& recording, Grouping grouping, const Scope& scope);
Table kernelTable(const Recording& recording, Grouping grouping, const Scope& scope);
Table moduleTable(const Recording& recording, Grouping grouping, const Scope& scope);

} // namespace vramscope
