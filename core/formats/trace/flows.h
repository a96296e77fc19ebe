// A trace's arrows mostly repeat what its events' own numbers say. They are used for what those leave open.
#pragma once

#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// Gives GPU work without a correlation a launch at the start of its arrow.
void linkWorkByFlows(Trace& trace);

/// Finds Trace::forwardThreads, and gives sequence numbers to operators that an arrow joins but that have
/// none.
void linkBackwardByFlows(Trace& trace);

} // namespace vramscope::trace
