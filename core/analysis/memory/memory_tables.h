// The tables of who holds memory, in no particular order.
#pragma once

#include "core/analysis/operator_totals.h"
#include "core/analysis/table.h"

namespace vramscope {

/// At the scope's moment.
Table aliveTable(const Recording& recording, const Scope& scope);
/// Over the scope's range.
Table siteTable(const Recording& recording, const Scope& scope);

} // namespace vramscope
