#pragma once

#include <vector>

#include "core/base/sorting.h"
#include "core/base/time.h"

namespace vramscope {

/// Stretches of time that are in order and do not touch.
class Intervals {
public:
    Intervals() = default;
    /// From any ranges.
    explicit Intervals(std::vector<TimeRange> ranges) {
        sortNearlySorted(ranges, [](TimeRange a, TimeRange b) { return a.start < b.start; });
        std::size_t kept = 0;
        for (const TimeRange range : ranges) {
            if (kept == 0 || range.start > ranges[kept - 1].end) {
                ranges[kept++] = range;
            } else {
                ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
            }
        }
        ranges.resize(kept);
        ranges_ = std::move(ranges);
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
