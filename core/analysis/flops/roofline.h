// How near each operator comes to what its device can do.
#pragma once

#include "core/analysis/flops/peak_rates.h"
#include "core/store/recording.h"

namespace vramscope {

/// All calls of one operator with the same inputs.
struct RooflineRow {
    StringId name, inputs;
    std::int64_t calls = 0;
    Duration time = 0; // Of their kernels, or without a GPU their own.
    std::optional<double> flops, bytes;
    double peakFlops = 0; // For their type. 0 if unknown.
    /// The time beyond what the peaks allow, and which of them allows least.
    Duration toWin = kUnknown;
    bool isBoundByMemory = false;
    SliceId example;
};

struct Roofline {
    std::vector<RooflineRow> rows;  // The most time to win first, and then the longest.
    std::optional<std::string> gpu; // None for the CPU, and empty for a GPU with no name.
    double peakBandwidth = 0;       // In bytes a second. 0 if unknown.
    Duration total = 0;             // Of all kernels or operators, with or without a row.
    std::string ratesError;
};

Roofline rooflineOf(const Recording& recording, TimeRange range);

} // namespace vramscope
