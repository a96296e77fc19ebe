// What only Python's heap can tell: the modules' names, and the CPU tensors that predate the capture.
//
// Both need the GIL, and neither runs any bytecode, so the GIL is not given up half-way. That matters: while
// we hold the collector's list of objects, no tensor can be freed and no tuple under construction can grow.
#pragma once

namespace vramscope::agent::heap_scan {

/// Also says whether the job has an optimizer.
void sendModuleNames();
/// An estimate: tensors that only C++ refers to, such as saved activations, are not found.
void sendCpuBaseline();

} // namespace vramscope::agent::heap_scan
