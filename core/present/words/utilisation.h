#pragma once

#include "core/analysis/flops/utilisation.h"

namespace vramscope {

/// Why a figure is unknown or too low.
std::vector<std::string> notesOf(const Recording& recording, const Utilisation& use);
/// "1.20 TFLOP a step · 310 TFLOP/s · HFU 31.3 % · MFU 30.1 %", and the notes.
std::string describe(const Recording& recording, const Utilisation& use);

} // namespace vramscope
