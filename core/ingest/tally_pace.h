#pragma once

#include <algorithm>

#include "core/base/time.h"

namespace vramscope {

/// How far apart a budget's tallies and its samples of the system are, in a recording of that age. It grows,
/// so that a week has about 130,000 of each, and a year not many more.
constexpr Duration tallyPeriodAt(Duration age) {
    constexpr Duration kPeriodsInAge = 20'000;
    return std::max(100 * kMillisecond, age / kPeriodsInAge);
}

} // namespace vramscope
