#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace vramscope {

/// The median, or the greater of the two middle values. There must be at least one value.
inline std::int64_t upperMedian(std::vector<std::int64_t> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

} // namespace vramscope
