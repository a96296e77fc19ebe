// Finds the call sites whose memory grows from step to step, and has not stopped.
//
// Totals would drown a small leak in the noise of batch sizes. So each site's blocks are counted at the end
// of each step, and only those that have lived through a whole step. A leak sets a new high again and again,
// as often at the end as at the start. Warm-up and lazy state set a few; a bounded cache stops, or slows down
// as it fills. A tensor that each step replaces with a longer one is found by its size instead.
#pragma once

#include "core/analysis/memory/site_finder.h"
#include "core/analysis/owners/piles.h"

namespace vramscope {

/// A site must have set a new high in this many steps to be a leak. Warm-up and lazy state set fewer.
inline constexpr std::size_t kLeakEvidence = 5;

struct Leak {
    Site site;
    MemoryEventId example; // One of its latest blocks.
    std::int64_t bytesPerStep = 0;
    std::int64_t bytes = 0; // That it holds at `moment`.
    std::size_t steps = 0;  // Over which it grew.
    std::size_t moment = 0; // The last at which it was measured.
    bool regrows = false;   // One tensor grows, rather than the number of tensors.
    bool isPerStep = true;  // Otherwise its steps are micro-batches, calls of the model or rounds of a loop.
    bool isPerRequest = false;
    bool isOfInference = false; // Its steps are requests or calls of the model.
    /// An evaluation keeps the graph of each of its batches, which are then its steps.
    bool keepsGraphs = false;
    unsigned marks = 0; // The FrameMarks of the example.
    /// Bytes in blocks from before the recording that have no stack, but the size of the leak's blocks. They
    /// are probably its earlier part.
    std::int64_t olderBytes = 0;
    /// The part of `bytes` that was made between a budget's samples, and that only its sizes tie to this
    /// line.
    std::int64_t unsampledBytes = 0;
    /// The container, where a census has found it. The leak is then that of all the lines which fill it.
    std::optional<Pile> keeper;
    int lines = 1;
};

/// Whether only dead cycles hold it, so that the collector will free it.
bool isGarbage(const Recording& recording, const Leak& leak);

/// The fastest first.
std::vector<Leak> findLeaks(const Recording& recording, const SpaceMemory& memory);

/// The same for the time before an OOM, which itself is evidence, so that three steps are enough.
std::vector<Leak> findLeaksBefore(const Recording& recording, const SpaceMemory& memory, MemoryEventId oom);

} // namespace vramscope
