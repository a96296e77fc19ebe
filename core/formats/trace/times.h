// Finds when a trace took place, and deals with the times that profilers get wrong.
//
// CPU events say where the capture is. GPU work belongs to it if it follows on without a gap far longer than
// the capture itself, since a GPU can run well behind its CPU. Other work keeps its duration but loses its
// place.
#pragma once

#include "core/formats/trace/trace.h"
#include "core/store/metadata.h"

namespace vramscope::trace {

/// By start.
void sortWork(BigArray<Work>& work);

/// The work must be sorted. Returns the range of all that is left, and says in a notice what was changed.
TimeRange settleTimes(Trace& trace, Metadata& metadata);

} // namespace vramscope::trace
