#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace vramscope {

/// Nanoseconds. In a recording, counted from its start.
using Timestamp = std::int64_t;
using Duration = std::int64_t;

inline constexpr Duration kMicrosecond = 1'000;
inline constexpr Duration kMillisecond = 1'000'000;
inline constexpr Duration kSecond = 1'000'000'000;
inline constexpr Timestamp kNever = std::numeric_limits<Timestamp>::max();

/// Both ends are included.
struct TimeRange {
    Timestamp start = 0;
    Timestamp end = 0;

    Duration duration() const { return end - start; }
    bool contains(Timestamp time) const { return start <= time && time <= end; }
    TimeRange united(TimeRange other) const {
        return {std::min(start, other.start), std::max(end, other.end)};
    }
    Duration overlap(TimeRange other) const {
        return std::max<Duration>(0, std::min(end, other.end) - std::max(start, other.start));
    }
    bool operator==(const TimeRange&) const = default;
};

} // namespace vramscope
