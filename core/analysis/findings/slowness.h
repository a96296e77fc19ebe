#pragma once

#include "core/analysis/findings/finding.h"

namespace vramscope {

/// What costs a tenth of the time or more: waits for data, synchronisation, launches, communication, slow
/// steps.
std::vector<Finding> findSlowness(const Recording& recording);

} // namespace vramscope
