#pragma once

#include "core/base/json.h"
#include "core/store/recording.h"

namespace vramscope {

/// The keys `owners`, `censuses` and `accounts`. None for a recording without a census.
Json ownersJson(const Recording& recording);

} // namespace vramscope
