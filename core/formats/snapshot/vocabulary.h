#pragma once

#include <string_view>

#include "core/store/tables/tables.h"

namespace vramscope::snapshot {

/// What PyTorch calls each action.
inline constexpr std::array<std::pair<std::string_view, MemoryAction>, 8> kActionNames{{
    {"alloc", MemoryAction::Alloc},
    {"free_requested", MemoryAction::FreeRequested},
    {"free_completed", MemoryAction::FreeCompleted},
    {"segment_alloc", MemoryAction::SegmentAlloc},
    {"segment_free", MemoryAction::SegmentFree},
    {"segment_map", MemoryAction::SegmentMap},
    {"segment_unmap", MemoryAction::SegmentUnmap},
    {"oom", MemoryAction::OutOfMemory},
}};

} // namespace vramscope::snapshot
