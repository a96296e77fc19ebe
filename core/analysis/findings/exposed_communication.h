#pragma once

#include "core/analysis/findings/time_examination.h"

namespace vramscope {

/// The GPU communicates while no compute runs beside it.
struct ExposedCommunication : TimeFinding {
    Duration hidden = 0; // Communication that did run behind compute.

    static std::vector<ExposedCommunication> find(const TimeExamination& exam);
};

} // namespace vramscope
