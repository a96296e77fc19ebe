#pragma once

#include "core/analysis/findings/time_examination.h"

namespace vramscope {

/// Some steps take far longer than the rest. The range is that of the slowest.
struct SlowSteps : TimeFinding {
    std::int64_t count = 0;
    Duration usual = 0;
    std::int64_t slowest = 0; // Its number.
    Duration slowestPace = 0;
    std::optional<Duration> dataWait; // Of the slowest, if that is most of what it lost.
    bool wasSampled = true;           // The slowest.

    static std::vector<SlowSteps> find(const TimeExamination& exam);
};

} // namespace vramscope
