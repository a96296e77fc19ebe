#pragma once

#include "capture/agent/python/heap_walk.h"

namespace vramscope::agent::heap_scan {

/// For modules, optimizers and tensors.
HeapWalk newWalk();

/// Sends what only Python's heap can tell: the modules' names, whether there is an optimizer, and the CPU
/// tensors that predate the capture. The last is an estimate, since tensors that only C++ refers to are not
/// found.
///
/// It needs the GIL and runs no bytecode, so the GIL is not given up half-way. That matters: while we hold
/// the collector's list of objects, no tensor can be freed and no tuple under construction can grow.
void scan(HeapWalk& walk, bool forModuleNames, bool forCpuBaseline);

} // namespace vramscope::agent::heap_scan
