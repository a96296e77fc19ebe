#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Whether a live recording holds `count` whole steps that later events will neither redefine nor add to.
bool holdsSettledSteps(const Recording& recording, std::size_t count, bool jobHasOptimizer);

} // namespace vramscope
