// Under a budget, Recording::steps() has only the steps that were sampled. These give the whole job's. They
// hold for any other recording too.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// How many of the job's steps have ended by `time`. Those of a tally count from its end.
std::int64_t stepsDoneAt(const Recording& recording, Timestamp time = kNever);
/// The earliest time by which that many have ended.
Timestamp timeOfSteps(const Recording& recording, std::int64_t count);
/// The number, from 1, of the step at that place in Recording::steps().
std::int64_t stepNumber(const Recording& recording, std::size_t index);
/// When the last step ended, or 0.
Timestamp lastStepEnd(const Recording& recording);

Duration unsampledTimeIn(const Recording& recording, TimeRange range);
/// Whether unsampled time lies between that step and the one before.
bool startsSample(const Recording& recording, std::size_t index);

/// From the first step's place in Recording::steps() to just after the last's.
struct StepSpan {
    std::size_t first = 0, end = 0;

    std::size_t size() const { return end - first; }
};

/// Steps in a row that stand for a sampled job, for figures that need unbroken time: of the latest samples in
/// `range`, the one with the median pace. Its first step is left out if it has another, since the GPU was
/// then still busy with work that the recording lacks.
StepSpan typicalSample(const Recording& recording, TimeRange range);
/// The time of those steps. Without any, the longest stretch of `range` that was sampled.
TimeRange typicalSampledTime(const Recording& recording, TimeRange range);

} // namespace vramscope
