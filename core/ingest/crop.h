#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// A capture of some steps takes its census just after them.
enum class LaterCensuses { Drop, MoveToEnd };

/// A recording of `range`, with time counted from its start. Each table's CropRule says which rows it keeps.
/// Memory begins with a baseline of the state at that moment.
RecordingPtr crop(const Recording& source, TimeRange range, LaterCensuses later = LaterCensuses::Drop);

} // namespace vramscope
