#pragma once

#include "core/analysis/memory/site.h"

namespace vramscope {

/// The work that CUDA graphs have replayed for one operator on one line.
struct GraphOperator {
    StringId name; // None for work that no operator launched, or whose graph was captured before the attach.
    std::optional<Site> site;
    std::int64_t calls = 0;
    Duration time = 0;
    GpuWorkId longest;
};

/// The most time first.
std::vector<GraphOperator> graphOperatorsOf(const Recording& recording, TimeRange range);

} // namespace vramscope
