#pragma once

#include "core/analysis/findings/time_examination.h"
#include "core/analysis/time/python_lines.h"

namespace vramscope {

/// The GPU runs nothing for much of the time, for one cause.
struct IdleGpu : TimeFinding {
    IdleGap longest;
    std::optional<LineTime> line; // Where the samples put most of that time.

    static std::vector<IdleGpu> find(const TimeExamination& exam);
};

} // namespace vramscope
