#pragma once

#include "core/analysis/findings/time_examination.h"

namespace vramscope {

/// The GPU runs nothing for much of the time, for one cause.
struct IdleGpu : TimeFinding {
    IdleGap longest;

    static std::vector<IdleGpu> find(const TimeExamination& exam);
};

} // namespace vramscope
