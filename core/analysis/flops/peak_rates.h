// What each kind of GPU can do at best. resources/peak_rates.json is compiled in, and a user's file overrides
// it.
#pragma once

#include <array>
#include <string>

#include "core/analysis/flops/formulas.h"

namespace vramscope {

/// Names the user's file. `--peak-rates` sets it, so that it reaches the window's program too.
inline constexpr const char* kPeakRatesVariable = "VRAMSCOPE_PEAK_RATES";

inline constexpr std::array kPrecisionNames{"fp64", "fp32", "fp16", "fp8", "int8", "an unknown type"};

/// In FLOP/s by Precision, and 0 where unknown.
using PeakRates = std::array<double, static_cast<std::size_t>(Precision::Count)>;

/// The rates of the entry that matches the GPU's name best: all of its words are in the name, and no other
/// such entry has more. Throws Error if the user's file is bad.
PeakRates peakRatesOf(std::string_view gpuName);
/// Of that entry's memory, in bytes a second, or 0.
double peakBandwidthOf(std::string_view gpuName);

} // namespace vramscope
