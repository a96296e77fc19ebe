// Makes the timetable of what a recording shows.
#pragma once

#include "core/analysis/allocator/workload.h"
#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// It ends with the first OOM, whose request is its last block. Throws Refusal.
Timetable timetableOf(const Recording& recording, const SpaceMemory& memory, const Workload& workload);

/// The moment between the last event before `time` and the next.
inline Moment momentAt(const SpaceMemory& memory, Timestamp time) {
    return static_cast<Moment>(memory.eventsBefore(time)) - 0.5;
}

/// The time of the last event up to the moment.
Timestamp timeAt(const SpaceMemory& memory, Moment moment);

} // namespace vramscope::plan
