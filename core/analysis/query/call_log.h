// Calls one by one, each with the memory around it.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct LoggedCall {
    SliceId slice;
    MemoryTotals before, after;
    // By anything in the process, while it ran.
    std::int64_t allocated = 0; // Frees do not cancel it.
    std::int64_t peak = kUnknown;
};

/// The outermost operators, in order. Autograd's wrappers and nodes give way to the operators inside them.
std::vector<LoggedCall> operatorLog(const Recording& recording, std::optional<MemorySpace> space);
/// The named ranges, in order.
std::vector<LoggedCall> rangeLog(const Recording& recording, std::optional<MemorySpace> space);

} // namespace vramscope
