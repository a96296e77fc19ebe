// Finds resident memory that grows with the steps, apart from tensors.
//
// The C library keeps much of what a step frees, and gives it back when it pleases. So the steps are cut into
// a few stretches, and only the lowest sample of each counts. Those must rise to the end, at a steady pace.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct HostGrowth {
    std::int64_t bytes = 0, steps = 0; // It grew by so much in so many.
    std::int64_t resident = 0;         // At the end.
    bool isSteady = false;             // Otherwise it is no sign of a leak by itself.
    bool tensorsGrowToo = false;
};

/// Nothing if it has not grown, or the recording is too short to tell.
std::optional<HostGrowth> hostGrowthOf(const Recording& recording, const SpaceMemory& memory);
/// The same for the processes below the job's. Their tensors are not recorded, and so count too.
std::optional<HostGrowth> workersGrowthOf(const Recording& recording, const SpaceMemory& memory);

} // namespace vramscope
