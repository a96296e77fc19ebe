#pragma once

#include "core/base/json.h"
#include "core/store/recording.h"

namespace vramscope {

/// Adds to a page's data what changed since an earlier run, and that run's curve.
void addComparison(Json& data, const Recording& recording, const Recording& earlierRun);

} // namespace vramscope
