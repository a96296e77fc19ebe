// Takes a census when the host asks for one, at an OOM, and when the interpreter exits.
//
// One hold of the GIL copies Python's references, and as much of PyTorch's as a moment allows. A thread of
// the census's own then reads the rest and sends it all, while the job runs on.
#pragma once

#include "capture/agent/runtime/source.h"

namespace vramscope::agent::census {

Source& source();

/// Takes the one that is due, if any. Needs the GIL and a paused collector.
void takeIfDue(bool isLastTurn);

// For the job's threads, which wait until it has been taken.
bool awaitsStepEnd();
/// Between two steps the job stands still, and two censuses can be compared.
void onStepEnd();
/// No lock of the allocator's may be held, and the exception must not have reached Python yet.
void onOutOfMemory();

/// Needs the GIL. The size of the heap tells a budget how long a census would take.
void measureHeap();

} // namespace vramscope::agent::census
