#pragma once

#include "core/analysis/time/gpu_time.h"
#include "core/analysis/time/idle_gaps.h"

namespace vramscope {

struct StepTime {
    TimeRange range;              // On the CPU.
    std::optional<TimeSplit> gpu; // Over the time in which the GPU did this step's work.
    Duration dataWait = 0;        // In a DataLoader.
    bool isWhole = true;
    bool isSlow = false; // Not through a census, which also slows the job for a moment after its pause.
};

/// One for each step. `gpu` may be null.
std::vector<StepTime> stepTimesOf(const Recording& recording, const GpuTime* gpu, const CpuWaits& waits);

/// The median whole step, on the GPU if that is longer than on the CPU: in a short recording, the CPU can run
/// ahead throughout. The GPU is the one that gpuFor() gives for `device`.
std::optional<Duration> stepPace(const Recording& recording, std::optional<MemorySpace> space);

/// The time above which a step is slow: half as long again as the median, and far beyond the usual spread.
/// Nothing with fewer than four steps.
std::optional<Duration> slowStepLimit(const Recording& recording);

} // namespace vramscope
