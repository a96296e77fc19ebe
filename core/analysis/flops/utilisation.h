// How much of a GPU's arithmetic a job uses, defined as in xformers' profiler.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct Utilisation {
    /// The whole ones that were measured. With none, the figures are those of the range.
    std::int64_t steps = 0;
    std::optional<double> flops, unmaskedFlops; // For one step.
    std::optional<double> flopsPerSecond;
    /// From 0 to 1. HFU counts all the work. MFU leaves out recomputation: it counts at most three times
    /// forward's.
    std::optional<double> hfu, mfu;
    bool isLowerBound = false;
    std::vector<std::string> notes; // Why a figure is unknown or too low.

    /// "1.20 TFLOP a step · 310 TFLOP/s · HFU 31.3 % · MFU 30.1 %", and the notes.
    std::string describe() const;
};

/// Over the whole steps in the range, and the time from the start of their first GPU work to the end of their
/// last.
Utilisation utilisationOf(const Recording& recording, TimeRange range);

} // namespace vramscope
