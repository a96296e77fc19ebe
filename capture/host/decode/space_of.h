#pragma once

#include "capture/protocol/records.h"
#include "core/torch/device_types.h"

namespace vramscope {

inline MemorySpace spaceOf(const protocol::Memory& record) {
    const DeviceKind kind = kindOfDeviceType(record.deviceType);
    return record.device == protocol::Memory::kCpu || kind == DeviceKind::Cpu
               ? kCpu
               : accelerator(kind, record.device);
}

} // namespace vramscope
