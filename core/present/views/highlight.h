#pragma once

#include "core/present/tables/tables.h"
#include "core/store/lane_view.h"

namespace vramscope {

/// Some of a recording's slices or GPU work, by track and lane.
using Highlight = std::map<std::pair<TrackId, std::size_t>, std::vector<LaneItem>>;

/// The events in `range` that a table's row counts, given its example. For an operator or a module, its GPU
/// work too.
Highlight eventsOfRow(const Recording& recording, const Selection& example, Grouping grouping,
                      TimeRange range);

} // namespace vramscope
