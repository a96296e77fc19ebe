// A moment is the number of a device's memory events up to it.
#pragma once

#include "core/analysis/why_missing.h"
#include "core/store/recording.h"

namespace vramscope {

/// The moment of the most allocated bytes in the range.
std::size_t peakMomentIn(const DeviceMemory& memory, TimeRange range);

/// With no time, the moment of the recording's peak.
std::size_t momentAt(const DeviceMemory& memory, std::optional<Timestamp> time);

/// All unknown before the first event.
inline MemoryTotals totalsAfter(const DeviceMemory& memory, std::size_t moment) {
    return moment > 0 ? memory.events[moment - 1].totals : MemoryTotals();
}

/// The event with the most allocated bytes in `range`, or else the last before it.
MemoryEventId highestEventIn(const DeviceMemory& memory, TimeRange range);

} // namespace vramscope
