// What makes the GPU's own work take longer than it need.
#pragma once

#include "core/analysis/findings/time_examination.h"

namespace vramscope {

/// Copies between the GPU and host memory that is not pinned take much of the time.
struct PageableCopies : TimeFinding {
    std::int64_t count = 0, bytes = 0;

    static std::vector<PageableCopies> find(const TimeExamination& exam);
};

/// The GPU has lowered its clock while it worked. The loss is an estimate.
struct Throttling : TimeFinding {
    std::int64_t throttles = 0;           // The bits of DeviceCounters::Throttle.
    std::int64_t clock = 0, topClock = 0; // The first is the mean while it was throttled.

    static std::vector<Throttling> find(const TimeExamination& exam);
};

/// One operator takes much of the time inside CUDA graphs, where no table of operators shows it.
struct CostlyGraphOperator : TimeFinding {
    StringId name;

    static std::vector<CostlyGraphOperator> find(const TimeExamination& exam);
};

} // namespace vramscope
