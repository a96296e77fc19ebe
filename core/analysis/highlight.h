#pragma once

#include "core/analysis/tables.h"

namespace vramscope {

/// Some of a recording's slices or GPU work, by track and lane.
using Highlight = std::map<std::pair<TrackId, std::size_t>, Lane>;

/// The events that a table's row counts, given its example. For an operator or a module, its GPU work too.
Highlight eventsOfRow(const Recording& recording, const Selection& example, Grouping grouping);

} // namespace vramscope
