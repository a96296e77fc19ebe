// Where a GPU's time goes.
#pragma once

#include "core/analysis/query/intervals.h"
#include "core/store/recording.h"

namespace vramscope {

/// The first four add up to the range's length. Where work overlaps, the one listed first counts.
struct TimeSplit {
    Duration compute = 0, communication = 0, copies = 0, idle = 0;
    Duration hidden = 0; // Communication that ran behind compute.

    Duration total() const { return compute + communication + copies + idle; }
    Duration allCommunication() const { return communication + hidden; }
};

/// For each step: from when the GPU has done the earlier steps' work until it has done this one's.
std::vector<TimeRange> stepWindowsOf(const Recording& recording, MemorySpace space);

class GpuTime {
public:
    GpuTime(const Recording& recording, MemorySpace space);

    TimeSplit splitOf(TimeRange range) const;
    /// From the start of its first work to the end of its last. Under a budget, the work of a typical sample.
    TimeRange span() const;
    std::vector<TimeRange> stepWindows() const { return stepWindowsOf(recording_, space_); }

private:
    const Recording& recording_;
    MemorySpace space_;
    Intervals compute_, communication_, kernels_, busy_;
};

/// The devices that ran any work.
std::vector<MemorySpace> busyDevices(const Recording& recording);

/// `wanted` if it ran any work, or else the first that did. ROCm numbers one GPU differently for its memory.
std::optional<MemorySpace> gpuFor(const Recording& recording, std::optional<MemorySpace> wanted);

} // namespace vramscope
