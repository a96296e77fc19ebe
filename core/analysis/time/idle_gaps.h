// The times in which a GPU ran nothing, and what the CPU was doing then.
#pragma once

#include "core/analysis/time/cpu_waits.h"

namespace vramscope {

enum class IdleCause : std::uint8_t {
    Data,
    Synchronisation, // The CPU had waited for the GPU, and so had nothing queued.
    Allocation,
    Operator, // One long operator on the CPU.
    Launches, // The CPU was launching, but more slowly than the GPU runs.
    OtherCode,
    Queued, // The next work had been launched. It waited for an event, or just for the driver.
    Unknown,
    Count
};

struct IdleGap {
    TimeRange range;
    IdleCause cause = IdleCause::Unknown;
    SliceId activity; // The call that stands for the cause, if there is one.
    GpuWorkId next;
};

/// In order, between the device's first work and its last.
std::vector<IdleGap> idleGapsOf(const Recording& recording, MemorySpace space, const CpuWaits& waits);

} // namespace vramscope
