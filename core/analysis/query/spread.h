#pragma once

#include <numeric>
#include <vector>

#include "core/store/tables/tables.h"

namespace vramscope {

struct Spread {
    Duration mean = kUnknown, median = kUnknown, longest = kUnknown;
};

/// Reorders them. Of two in the middle, the median is their mean.
inline Spread spreadOf(std::vector<Duration>& durations) {
    if (durations.empty()) return {};
    const auto middle = durations.begin() + std::ssize(durations) / 2;
    std::nth_element(durations.begin(), middle, durations.end());
    const Duration lower = durations.size() % 2 == 0 ? *std::max_element(durations.begin(), middle) : *middle;
    const double sum =
        std::accumulate(durations.begin(), durations.end(), 0.0,
                        [](double total, Duration each) { return total + static_cast<double>(each); });
    return {static_cast<Duration>(sum / static_cast<double>(durations.size())), std::midpoint(lower, *middle),
            *std::max_element(middle, durations.end())};
}

} // namespace vramscope
