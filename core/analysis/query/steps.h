#pragma once

#include "core/analysis/query/sampling.h"

namespace vramscope {

/// The index of the step under way at `time`.
std::optional<std::size_t> stepAt(const Recording& recording, Timestamp time);
std::optional<PhaseKind> phaseAt(const Recording& recording, Timestamp time);
/// False if it was under way at attach, or events were dropped in it.
bool isWholeStep(const Recording& recording, std::size_t index);
/// The index of the first step that is like those after it, among the steps that have ended by `until`. A
/// job's first step compiles, tunes and allocates, and a recording's first may be cut short. It is left out
/// where two others remain, or where it is not whole and one other remains.
std::size_t firstTypicalStep(const Recording& recording, Timestamp until = kNever);
/// The steps from that one on. Under a budget, those of a typical sample.
StepSpan typicalSteps(const Recording& recording);
/// The median time of the whole steps among the last `atMost`, also those of a budget's tallies.
std::optional<Duration> medianStepTime(const Recording& recording, std::size_t atMost = SIZE_MAX);
/// The time that the first `count` whole steps in a row take up, if there are that many.
std::optional<TimeRange> firstWholeSteps(const Recording& recording, std::size_t count);

} // namespace vramscope
