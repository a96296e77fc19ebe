// What only Python's heap can tell: the modules' names, and the CPU tensors that predate the capture.
#pragma once

#include "capture/agent/torch/tasks.h"

namespace vramscope::agent::heap_scan {

/// Does those of the tasks that concern the heap, and returns the ones that an interruption kept it from.
/// Needs the GIL. `sendVersions` does that task if it is requested during a long walk.
python_worker::Tasks scan(python_worker::Tasks wanted, Turn& turn, void (*sendVersions)());
/// Whether the latest walk was a brief one that did not reach the end of the heap.
bool wasCutShort();

} // namespace vramscope::agent::heap_scan
