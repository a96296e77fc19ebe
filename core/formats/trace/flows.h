// A trace's arrows mostly repeat what its events' own numbers say. They are used for what those leave open.
#pragma once

#include <map>

#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// Gives GPU work without a correlation a launch at the start of its arrow.
void linkWorkByFlows(Trace& trace);

/// Sequence numbers count within a thread, and backward work names that thread only by the profiler's number.
struct ForwardThreads {
    std::map<std::uint16_t, std::uint32_t> known;
    std::uint32_t busiest = 0;

    std::uint32_t of(std::uint16_t number) const {
        const auto found = known.find(number);
        return found != known.end() ? found->second : busiest;
    }
};

/// Also gives sequence numbers to operators that an arrow joins but that have none.
ForwardThreads linkBackwardByFlows(Trace& trace);

} // namespace vramscope::trace
