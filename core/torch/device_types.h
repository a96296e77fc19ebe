// PyTorch's numbers for kinds of device, from c10::DeviceType.
#pragma once

#include "core/store/schema/memory_space.h"

namespace vramscope {

inline constexpr std::array<std::pair<int, DeviceKind>, 8> kDeviceTypes{{
    {0, DeviceKind::Cpu},
    {1, DeviceKind::Cuda},
    {6, DeviceKind::Cuda}, // HIP, which PyTorch itself calls cuda.
    {12, DeviceKind::Xpu},
    {13, DeviceKind::Mps},
    {15, DeviceKind::Hpu},
    {19, DeviceKind::Mtia},
    {20, DeviceKind::Other}, // PrivateUse1, which any vendor's backend may take.
}};

inline DeviceKind kindOfDeviceType(std::int64_t type) {
    for (const auto& [number, kind] : kDeviceTypes) {
        if (number == type) return kind;
    }
    return DeviceKind::Other;
}

inline int deviceTypeOf(DeviceKind wanted) {
    for (const auto& [number, kind] : kDeviceTypes) {
        if (kind == wanted) return number;
    }
    return kDeviceTypes.back().first;
}

} // namespace vramscope
