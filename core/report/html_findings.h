// The report's data about findings and replays.
#pragma once

#include "core/analysis/allocator/what_if.h"
#include "core/base/json.h"

namespace vramscope {

Json findingsForPage(const Recording& recording);
Json predictionForPage(const Prediction& prediction);

} // namespace vramscope
