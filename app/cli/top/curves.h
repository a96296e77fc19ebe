#pragma once

#include "app/cli/top/screen.h"
#include "core/store/recording.h"

namespace vramscope::cli::top {

/// The latest allocated, active and reserved bytes, each beside its shade in the plot.
std::string curvesLegend(const Recording& recording, MemorySpace space);
/// The three curves over the whole recording, as shaded columns.
Lines curveLines(const Recording& recording, MemorySpace space, Size size);

} // namespace vramscope::cli::top
