// A moment is the number of a device's memory events up to it.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The moment of the most allocated bytes in the range.
std::size_t peakMomentIn(const SpaceMemory& memory, TimeRange range);

/// With no time, the moment of the recording's peak.
std::size_t momentAt(const SpaceMemory& memory, std::optional<Timestamp> time);

/// All unknown before the first event.
inline MemoryTotals totalsAfter(const SpaceMemory& memory, std::size_t moment) {
    return moment > 0 ? memory.events[moment - 1].totals : MemoryTotals();
}

/// None if no event passes the test.
template <class Test>
MemoryEventId firstEvent(const SpaceMemory& memory, const Test& test) {
    for (std::size_t i = 0; i < memory.events.size(); ++i) {
        if (test(memory.events[i])) return MemoryEventId(i);
    }
    return {};
}

/// The event with the most allocated bytes in `range`, or else the last before it.
MemoryEventId highestEventIn(const SpaceMemory& memory, TimeRange range);

} // namespace vramscope
