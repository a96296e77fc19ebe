#pragma once

#include <variant>

#include "core/store/tables/tables.h"

namespace vramscope {

struct MemoryEventRef {
    MemorySpace space = kCpu;
    MemoryEventId event;
    bool operator==(const MemoryEventRef&) const = default;
};

/// One event of a recording, or nothing.
using Selection = std::variant<std::monostate, SliceId, GpuWorkId, MemoryEventRef>;

} // namespace vramscope
