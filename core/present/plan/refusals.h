#pragma once

#include "core/analysis/plan/refusal.h"

namespace vramscope {

/// Why there is no prediction, and what to record for one.
std::string reasonFor(const plan::Refusal& refusal);

} // namespace vramscope
