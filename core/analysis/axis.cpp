#include "core/analysis/axis.h"

#include <cmath>

namespace vramscope {

TimeRange Axis::stretch(std::int64_t index) const {
    const auto startOf = [this](std::int64_t i) {
        if (i < 0) return recording_->range.start;
        const auto at = static_cast<std::size_t>(i);
        return at < recording_->operators.size() ? recording_->slices[recording_->operators[at]].start
                                                 : recording_->range.end;
    };
    return {startOf(index), startOf(index + 1)};
}

double Axis::valueAt(Timestamp time) const {
    if (!byIndex_) return static_cast<double>(time);
    const std::int64_t index = static_cast<std::int64_t>(recording_->operatorsBefore(time + 1)) - 1;
    const TimeRange range = stretch(index);
    const double part = static_cast<double>(time - range.start) /
                        static_cast<double>(std::max<Duration>(1, range.duration()));
    return static_cast<double>(index) + std::clamp(part, 0.0, 1.0);
}

Timestamp Axis::timeAt(double value) const {
    if (!byIndex_) return std::llround(value);
    value = std::clamp(value, -1.0, static_cast<double>(recording_->operators.size()));
    const double index = std::floor(value);
    const TimeRange range = stretch(static_cast<std::int64_t>(index));
    return range.start + std::llround((value - index) * static_cast<double>(range.duration()));
}

} // namespace vramscope
