// When a pause is a stall. The recorder and the finding must agree on it.
#pragma once

#include <algorithm>

#include "core/base/time.h"

namespace vramscope {

inline constexpr Duration kShortestStall = 3 * kSecond;
/// With nothing to compare it to.
inline constexpr Duration kStallWithoutSteps = 5 * kSecond;
/// NCCL's watchdog ends a job after ten minutes, so even slow steps must count as stalled well before that.
inline constexpr Duration kLatestStall = 240 * kSecond;

constexpr Duration stallLimitFor(Duration usualStep) {
    return std::max(kShortestStall, std::min(10 * usualStep, std::max(3 * usualStep, kLatestStall)));
}

} // namespace vramscope
