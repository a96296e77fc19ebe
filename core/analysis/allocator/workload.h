// What a job asked of its allocator, apart from what the allocator did about it.
#pragma once

#include "core/torch/memory_state.h"

namespace vramscope {

struct Demand {
    enum Kind : std::uint8_t {
        Allocate,
        Fail, // An allocation that ran out of memory. `address` is the most that could be reserved then.
        Free,
        HoldBack,
        Complete,
        EmptyCache, // `arena` is the private pool, or 0.
    };

    std::int64_t bytes = 0;
    std::uint64_t address = 0;
    MemoryEventId event;
    std::uint32_t slot = 0; // Names a block while it lives.
    std::uint16_t arena = 0;
    Kind kind = Allocate;
};

/// A time when the device refused a request, and the allocator gave back its cache.
struct Flush {
    MemoryEventId firstRelease;
    std::int64_t bytes = 0;
    bool endsInOom = false;
};

/// Why a replay can only be an estimate.
enum class HistoryFlaw { NoStreamsOrRequests, StartsLate, HasGaps };

struct Workload {
    std::vector<Demand> demands;
    std::size_t slotCount = 0;
    std::vector<std::uint16_t> privatePools; // By arena.
    /// The segments from before the recording, each with its arena. The first demands make their blocks, one
    /// by one.
    std::vector<std::pair<Segment, std::uint16_t>> initialSegments;
    std::size_t initialDemands = 0;
    std::vector<Flush> flushes;
    std::optional<HistoryFlaw> flaw;
};

Workload workloadOf(const Recording& recording, const SpaceMemory& memory);

/// The most that PyTorch could reserve when that request failed, or a lower bound where the recording does
/// not say.
std::int64_t limitAt(const Recording& recording, const SpaceMemory& memory, MemoryEventId oom);

/// False for a snapshot that holds only the state at its dump.
bool hasHistory(const SpaceMemory& memory);

} // namespace vramscope
