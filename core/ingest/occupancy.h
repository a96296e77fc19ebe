#pragma once

#include "core/store/tables/tables.h"

namespace vramscope {

/// What one streaming multiprocessor holds at a time, and how many a GPU has.
struct Multiprocessors {
    std::int64_t count = 0, threads = 0, blocks = 0, registers = 0, sharedMemory = 0,
                 reservedSharedMemory = 0;
};

/// The share of a GPU's threads that a kernel's launch can keep resident, in per cent: the estimate that
/// torch.profiler calls achieved occupancy. kUnknown if either says too little.
std::int8_t occupancyOf(const GpuWork& kernel, const Multiprocessors& gpu);

} // namespace vramscope
