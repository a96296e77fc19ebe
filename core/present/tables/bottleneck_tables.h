// The tables that say where time could be won.
#pragma once

#include "core/analysis/time/collective_times.h"
#include "core/present/tables/table.h"

namespace vramscope {

/// By cause, or with Grouping::ByCall by kernel, operator and wait.
Table pathTable(const Recording& recording, Grouping grouping, TimeRange range);
Table pythonTable(const Recording& recording, TimeRange range);
Table rooflineTable(const Recording& recording, TimeRange range);
Table collectiveTable(const Recording& recording, TimeRange range);
Table collectiveTable(const std::vector<CollectiveTime>& times);
Table graphTable(const Recording& recording, TimeRange range);

} // namespace vramscope
