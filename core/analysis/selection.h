#pragma once

#include <variant>

#include "core/store/rows.h"

namespace vramscope {

struct MemoryEventRef {
    int device = kCpu;
    MemoryEventId event;
    bool operator==(const MemoryEventRef&) const = default;
};

/// One event of a recording, or nothing.
using Selection = std::variant<std::monostate, SliceId, GpuWorkId, MemoryEventRef>;

} // namespace vramscope
