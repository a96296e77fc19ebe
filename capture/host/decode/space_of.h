#pragma once

#include "capture/protocol/records.h"
#include "core/torch/device_types.h"

namespace vramscope {

inline MemorySpace spaceOf(const protocol::Memory& record) {
    using protocol::Memory;
    const DeviceKind kind = kindOfDeviceType(record.deviceType);
    MemorySpace space =
        record.device == Memory::kCpu || kind == DeviceKind::Cpu ? kCpu : accelerator(kind, record.device);
    if (record.action == Memory::LibraryAlloc || record.action == Memory::LibraryFree)
        space.allocator = Allocator::Driver;
    if (record.action == Memory::PinnedTotals) space.allocator = Allocator::Pinned;
    return space;
}

} // namespace vramscope
