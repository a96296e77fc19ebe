#pragma once

#include "core/analysis/time/gpu_time.h"
#include "core/analysis/time/idle_gaps.h"

namespace vramscope {

struct StepTime {
    TimeRange range;              // On the CPU.
    std::optional<TimeSplit> gpu; // Over the time in which the GPU did this step's work.
    Duration dataWait = 0;        // In a DataLoader.
    bool isWhole = true;
    bool isSlow =
        false; // Not through a stage, or a census, which also slows the job for a moment after its pause.
    std::optional<StageKind> excuse; // The stage that made it longer than the rest.

    /// The GPU's time where there is one, since the CPU runs ahead in some steps and waits in others.
    Duration pace() const { return gpu ? gpu->total() : range.duration(); }
};

/// One for each step. `gpu` may be null.
std::vector<StepTime> stepTimesOf(const Recording& recording, const GpuTime* gpu, const CpuWaits& waits);

/// The median whole step, on the GPU if that is longer than on the CPU: in a short recording, the CPU can run
/// ahead throughout. The GPU is the one that gpuFor() gives for `device`.
std::optional<Duration> stepPace(const Recording& recording, std::optional<MemorySpace> space);

/// What tells a slow step from the rest.
struct StepNorm {
    Duration usual = 0;
    Duration limit = kNever; // Half as long again as that, and far beyond the usual spread.

    /// The stage that takes a good part of a step's time beyond the usual, if any.
    std::optional<StageKind> excuseOf(const Recording& recording, TimeRange step, Duration pace) const;
};

/// From the CPU's times of the latest steps. There is no limit with fewer than four.
StepNorm stepNormOf(const Recording& recording);
StepNorm stepNormOf(std::vector<Duration> times);
/// From each step's pace.
StepNorm stepNormOf(const std::vector<StepTime>& steps);

} // namespace vramscope
