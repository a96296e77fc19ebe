#pragma once

#include "core/store/recording.h"

namespace vramscope {

enum class AxisMode { Time, OperatorIndex };

/// Converts between time and the x axis. By operator index, operator n starts at n, however long it took.
class Axis {
public:
    Axis(const Recording& recording, AxisMode mode)
        : recording_(&recording), byIndex_(mode == AxisMode::OperatorIndex && !recording.operators.empty()) {}

    bool isByIndex() const { return byIndex_; }
    double valueAt(Timestamp time) const;
    Timestamp timeAt(double value) const;

private:
    /// The stretch from operator `index`'s start to the next one's. -1 is the time before the first.
    TimeRange stretch(std::int64_t index) const;

    const Recording* recording_;
    bool byIndex_;
};

} // namespace vramscope
