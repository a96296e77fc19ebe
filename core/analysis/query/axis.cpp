#include "core/analysis/query/axis.h"

#include <cmath>

namespace vramscope {

bool canCountOnAxis(const Recording& recording) {
    // Every pixel would read a page from the file.
    return recording.metadata.hasTime && !recording.slices.isPaged() &&
           std::none_of(recording.memory.begin(), recording.memory.end(),
                        [](const auto& space) { return space.second.events.isPaged(); });
}

Axis::Axis(const Recording& recording, AxisMode mode, const SpaceMemory* space) : recording_(&recording) {
    if (mode != AxisMode::Index || !canCountOnAxis(recording)) return;
    count_ = recording.operatorCount();
    if (count_ > 0 || space == nullptr) return;
    memory_ = space;
    first_ = space->eventsBefore(recording.range.start + 1);
    count_ = space->events.size() - first_;
}

TimeRange Axis::stretch(std::int64_t index) const {
    const auto startOf = [this](std::int64_t i) {
        if (i < 0) return recording_->range.start;
        const auto at = static_cast<std::size_t>(i);
        if (at >= count_) return recording_->range.end;
        return memory_ != nullptr ? memory_->events[first_ + at].time
                                  : recording_->slices[recording_->operatorAt(at)].start;
    };
    return {startOf(index), startOf(index + 1)};
}

double Axis::valueAt(Timestamp time) const {
    if (count_ == 0) return static_cast<double>(time) / unit();
    const std::size_t begun =
        memory_ != nullptr ? memory_->eventsBefore(std::max(time, recording_->range.start) + 1) - first_
                           : recording_->operatorsBefore(time + 1);
    const std::int64_t index = static_cast<std::int64_t>(begun) - 1;
    const TimeRange range = stretch(index);
    const double part = static_cast<double>(time - range.start) /
                        static_cast<double>(std::max<Duration>(1, range.duration()));
    return static_cast<double>(index) + std::clamp(part, 0.0, 1.0);
}

Timestamp Axis::timeAt(double value) const {
    if (count_ == 0) return std::llround(value * unit());
    value = std::clamp(value, -1.0, static_cast<double>(count_));
    const double index = std::floor(value);
    const TimeRange range = stretch(static_cast<std::int64_t>(index));
    return range.start + std::llround((value - index) * static_cast<double>(range.duration()));
}

AxisMode suitableAxis(const Recording& recording, const SpaceMemory* space) {
    if (!recording.metadata.hasTime) return AxisMode::Index;
    if (!recording.metadata.isImported() || recording.metadata.hasOperators || space == nullptr)
        return AxisMode::Time;
    // Counts the stretches, each about five pixels wide, in which anything happens.
    constexpr std::int64_t kStretches = 200;
    const Duration whole = recording.range.duration();
    std::int64_t busy = 0;
    for (std::size_t i = 0; i < space->events.size(); ++busy) {
        if (i > 0 && space->events[i].time - space->events[i - 1].time > whole / 2) return AxisMode::Index;
        i = space->eventsBefore(space->events[i].time + whole / kStretches + 1);
    }
    // With events in less of the plot than this, a time axis would show mostly nothing.
    constexpr int kBusyOneIn = 5;
    return busy < kStretches / kBusyOneIn ? AxisMode::Index : AxisMode::Time;
}

} // namespace vramscope
