// How much of a GPU's arithmetic a job uses, defined as in xformers' profiler.
#pragma once

#include "core/analysis/flops/formulas.h"
#include "core/store/recording.h"

namespace vramscope {

struct Utilisation {
    /// How many whole steps were measured. With none, the figures are those of the range.
    std::int64_t steps = 0;
    std::optional<double> flops, unmaskedFlops; // For one step.
    std::optional<double> flopsPerSecond;
    /// From 0 to 1. HFU counts all the work. MFU leaves out recomputation: it counts at most three times
    /// forward's.
    std::optional<double> hfu, mfu;
    bool isLowerBound = false;

    // Why a figure is unknown or too low.
    enum class Obstacle { None, SeveralRanks, NoShapes, NoArithmetic, TooManyUnclear };
    Obstacle obstacle = Obstacle::None; // With one, there are no figures.
    std::int64_t unclearCalls = 0;      // With a formula, but without the arguments that it needs.
    std::int64_t missedKernels = 0;     // That look like arithmetic, and belong to no call with a formula.
    StringId missedExample;
    struct UnknownRate {
        std::optional<std::string> gpu; // None for the CPU, and empty for a GPU with no name.
        Precision precision;
    };
    std::optional<UnknownRate> unknownRate;
    std::string ratesError; // What was wrong with the user's file of peak rates.
};

/// Over the whole steps in the range, and the time from the start of their first GPU work to the end of their
/// last.
Utilisation utilisationOf(const Recording& recording, TimeRange range);

} // namespace vramscope
