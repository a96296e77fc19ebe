#pragma once

#include <vector>

#include "core/base/time.h"

namespace vramscope {

/// Stretches of time that are in order and do not touch.
class Intervals {
public:
    Intervals() = default;
    /// From any ranges.
    explicit Intervals(std::vector<TimeRange> ranges) {
        std::sort(ranges.begin(), ranges.end(), [](TimeRange a, TimeRange b) { return a.start < b.start; });
        for (const TimeRange range : ranges) {
            if (ranges_.empty() || range.start > ranges_.back().end) {
                ranges_.push_back(range);
            } else {
                ranges_.back().end = std::max(ranges_.back().end, range.end);
            }
        }
    }

    const std::vector<TimeRange>& ranges() const { return ranges_; }

    /// How much of `range` they cover.
    Duration within(TimeRange range) const {
        Duration covered = 0;
        auto next = std::partition_point(ranges_.begin(), ranges_.end(),
                                         [&](TimeRange each) { return each.end < range.start; });
        for (; next != ranges_.end() && next->start < range.end; ++next) covered += range.overlap(*next);
        return covered;
    }

private:
    std::vector<TimeRange> ranges_;
};

} // namespace vramscope
