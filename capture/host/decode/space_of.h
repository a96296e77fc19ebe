#pragma once

#include "capture/protocol/records.h"
#include "core/store/schema/memory_space.h"

namespace vramscope {

/// The agent gives a CUDA device's index, or -1 for the CPU.
inline MemorySpace spaceOf(const protocol::Memory& record) {
    return record.device == -1 ? kCpu : cuda(record.device);
}

} // namespace vramscope
