// The tables of operators, kernels and modules, in no particular order.
#pragma once

#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/module_totals.h"
#include "core/analysis/query/operator_totals.h"
#include "core/present/tables/columns.h"
#include "core/present/tables/table.h"

namespace vramscope {

const TableColumns<OperatorTotals>& operatorColumns();
const TableColumns<KernelTotals>& kernelColumns();
const TableColumns<ModuleTotals>& moduleColumns();

Table operatorTable(const Recording& recording, Grouping grouping, const Scope& scope);
Table kernelTable(const Recording& recording, Grouping grouping, const Scope& scope);
Table moduleTable(const Recording& recording, Grouping grouping, const Scope& scope);

} // namespace vramscope
