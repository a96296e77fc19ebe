#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// A recording of just the slices that start in `range` and the GPU work launched in it, with time counted
/// from its start. Memory begins with a baseline of the state at that moment.
RecordingPtr crop(const Recording& source, TimeRange range);

} // namespace vramscope
