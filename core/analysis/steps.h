#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The index of the step under way at `time`.
std::optional<std::size_t> stepAt(const Recording& recording, Timestamp time);
std::optional<PhaseKind> phaseAt(const Recording& recording, Timestamp time);
/// False if it was under way at attach, or events were dropped in it.
bool isWholeStep(const Recording& recording, std::size_t index);
/// Over the whole steps among the last `atMost`.
std::optional<Duration> medianStepTime(const Recording& recording, std::size_t atMost = SIZE_MAX);
/// The time that the first `count` whole steps in a row take up, if there are that many.
std::optional<TimeRange> firstWholeSteps(const Recording& recording, std::size_t count);

} // namespace vramscope
