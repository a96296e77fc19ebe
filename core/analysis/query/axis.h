#pragma once

#include "core/store/recording.h"

namespace vramscope {

enum class AxisMode { Time, Index };

/// Converts between time and the x axis. By index, operator n starts at n, however long it took. Where there
/// are no operators, the memory events of `device` are counted. A recording without times is always by index.
class Axis {
public:
    Axis(const Recording& recording, AxisMode mode, const SpaceMemory* space = nullptr);

    bool isByIndex() const { return count_ > 0 || !recording_->metadata.hasTime; }
    double valueAt(Timestamp time) const;
    Timestamp timeAt(double value) const;

private:
    /// The stretch from item `index`'s start to the next one's. -1 is the time before the first.
    TimeRange stretch(std::int64_t index) const;
    double unit() const { return recording_->metadata.hasTime ? 1 : kTick; }

    const Recording* recording_;
    const SpaceMemory* memory_ = nullptr; // If its events are the items.
    /// The first event that is an item. Those before it describe the state at the start.
    std::size_t first_ = 0;
    std::size_t count_ = 0; // Of the items, or 0 if the axis is linear.
};

/// By index where there are no times, or where most of the time is silence.
AxisMode suitableAxis(const Recording& recording, const SpaceMemory* space);

/// Whether AxisMode::Index makes a difference.
bool canCountOnAxis(const Recording& recording);

} // namespace vramscope
