#pragma once

#include "core/analysis/findings/time_examination.h"
#include "core/analysis/time/python_lines.h"

namespace vramscope {

/// One line of a job with no GPU work takes much of each step, outside any operator. With GPU work, only a
/// line that leaves the GPU idle counts.
struct SlowLine : TimeFinding {
    LineTime line;

    static std::vector<SlowLine> find(const TimeExamination& exam);
};

} // namespace vramscope
