#pragma once

#include "core/analysis/path/graph.h"

namespace vramscope {

/// Of what the CPU did in `range`, and of the GPU work that it launched then or that had yet to end.
WaitGraph waitGraphOf(const Recording& recording, TimeRange range);

} // namespace vramscope
