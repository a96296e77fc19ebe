// Finds what a pass that ran out of memory has left behind, from the history alone. A retry inside `except`
// still has the exception, and so every local of the frames that it came through.
#pragma once

#include "core/analysis/memory/running_holders.h"

namespace vramscope {

class FailedAttempts {
public:
    FailedAttempts(const Recording& recording, BlockGrouper& grouper)
        : recording_(recording), memory_(grouper.memory()), left_(grouper), alive_(memory_) {}

    /// The blocks of earlier attempts that are alive at this OOM. To be asked of each OOM, in order.
    const HolderTally& leftAt(MemoryEventId oom);

private:
    void dropAll();
    void addBlocksOf(MemoryEventId failure, MemoryEventId retry);

    const Recording& recording_;
    const SpaceMemory& memory_;
    MemoryEventId last_, beforeLast_;
    HolderTally left_;
    BlocksByEnd alive_;
};

} // namespace vramscope
