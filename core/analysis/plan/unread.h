// Finds the blocks that are alive at the peak, though no operator uses them again.
#pragma once

#include "core/analysis/plan/data_flow.h"

namespace vramscope::plan {

/// What one variable, or one line's result, keeps for too long in each step.
struct Unread {
    std::int64_t bytes = 0; // At the peak.
    MemoryEventId example;
    StringId variable;  // Its path, if a census has seen it.
    StackId madeAt;     // The frame of the function that holds it, at the line that makes it.
    StackId lastUsedAt; // The same at the line of its last use. None if that is in another function.
    bool areGradients = false;
    bool isNeverFreed = false;
    std::vector<std::size_t> blocks; // In the timetable.
};

/// The largest first, and only those that matter.
std::vector<Unread> findUnread(const Recording& recording, const SpaceMemory& memory, const Timetable& table,
                               const DataFlow& flow);

/// Frees each block after its last use. The recorded blocks must still be in their places.
void dropUnread(Timetable& table, const DataFlow& flow, std::span<const Unread> unread);

} // namespace vramscope::plan
