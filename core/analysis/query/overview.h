// Facts about a recording as a whole.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The GPU with the highest peak, or else the CPU.
std::optional<MemorySpace> mainSpace(const Recording& recording);

/// What the device holds beyond this job's PyTorch cache: CUDA contexts, libraries, other processes.
/// From the last NVML sample at or before `time`, so it is an estimate.
std::optional<std::int64_t> bytesOutsideTorch(const SpaceMemory& memory, Timestamp time);

/// The median over all samples.
std::optional<std::int64_t> typicalBytesOutsideTorch(const SpaceMemory& memory);

/// The end of `range`, with about `most` events in it, or all of it.
TimeRange latestPartOf(const Recording& recording, TimeRange range, std::size_t most);

} // namespace vramscope
