// What a recording must hold for a question to have an answer.
#pragma once

#include "core/analysis/query/group_by.h"
#include "core/store/recording.h"

namespace vramscope {

enum class Lack {
    Memory,
    Blocks,
    Cache, // Host memory has no caching allocator.
    Segments,
    Stacks,
    Modules,
    Streams,
    Kernels,
    Census,
    History,   // No allocations to replay.
    Unsampled, // A budget has left allocations out.
    Room,      // The recording is too long for the analysis.
};

// These give nothing if the recording has what they ask about.
std::optional<Lack> lackOfBlocks(const Recording& recording, std::optional<MemorySpace> space);
std::optional<Lack> lackOfSegments(const Recording& recording, std::optional<MemorySpace> space);
std::optional<Lack> lackOfStacks(const Recording& recording);
std::optional<Lack> lackOfGroups(const Recording& recording, GroupBy grouping);

} // namespace vramscope
