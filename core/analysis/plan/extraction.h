// Makes the timetable of what a recording shows.
#pragma once

#include "core/analysis/allocator/workload.h"
#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// It ends with the first OOM, whose request is its last block. Throws Refusal.
Timetable timetableOf(const Recording& recording, const SpaceMemory& memory, const Workload& workload);

} // namespace vramscope::plan
