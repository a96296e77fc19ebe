#include "core/analysis/query/lacks.h"

#include "core/torch/memory_state.h"

namespace vramscope {

std::optional<Lack> lackOfBlocks(const Recording& recording, std::optional<MemorySpace> space) {
    if (!space) return Lack::Memory;
    return recording.metadata.hasLifetimes ? std::nullopt : std::optional(Lack::Blocks);
}

std::optional<Lack> lackOfSegments(const Recording& recording, std::optional<MemorySpace> space) {
    if (!space) return Lack::Memory;
    if (knowsSegments(recording.memory.at(*space))) return std::nullopt;
    return space->isHost() ? Lack::Cache : Lack::Segments;
}

std::optional<Lack> lackOfStacks(const Recording& recording) {
    // Those of a look at the threads say nothing about events.
    const bool areOnlyOfThreads =
        !recording.metadata.hasOperators && !recording.threads.empty() && recording.gpuWork.empty();
    return recording.stacks.empty() || areOnlyOfThreads ? std::optional(Lack::Stacks) : std::nullopt;
}

std::optional<Lack> lackOfGroups(const Recording& recording, GroupBy grouping) {
    const Metadata& metadata = recording.metadata;
    // Without stacks, operators stand in for sites.
    if (grouping == GroupBy::Site && recording.operatorCount() == 0) return lackOfStacks(recording);
    if (grouping == GroupBy::Module && recording.modules.empty()) return Lack::Modules;
    if (grouping == GroupBy::Owner && recording.censuses.empty()) return Lack::Census;
    // Only a snapshot that was joined to it gives such a recording the allocator's settings.
    if (grouping == GroupBy::Stream && !metadata.source.givesStreamsOfBlocks && !metadata.allocator)
        return Lack::Streams;
    return std::nullopt;
}

} // namespace vramscope
