// Sets the leaks that the history shows against what the censuses found.
//
// The lines that fill one container are one leak, and all that the container holds counts, however old. A
// pile that was large at the attach needs fewer steps to prove that it grows.
#pragma once

#include "core/analysis/memory/leaks.h"

namespace vramscope {

/// The fastest first. They include garbage and bounded containers that are still filling.
std::vector<Leak> findKeptLeaks(const Recording& recording, const SpaceMemory& memory);
std::vector<Leak> findKeptLeaksBefore(const Recording& recording, const SpaceMemory& memory,
                                      MemoryEventId oom);

} // namespace vramscope
