#pragma once

#include "core/analysis/path/graph.h"
#include "core/analysis/time/cpu_waits.h"

namespace vramscope {

struct PathSpan {
    TimeRange range;
    PathPart part;
    PathEvent event;
};

/// What the threads that drive the steps did, in order and with no gaps.
std::vector<PathSpan> hostSpansOf(const Recording& recording, const CpuWaits& waits, TimeRange range);

} // namespace vramscope
