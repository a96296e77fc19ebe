// Kineto, the library behind torch.profiler. CUPTI serves one client, and the job's own comes first.
#pragma once

#include "capture/agent/runtime/library.h"

namespace vramscope::agent::kineto {

enum class State { Unused, Idle, Active, Unknown };

/// Has `giveWay` called, on Kineto's thread, before Kineto does anything to CUPTI that would upset another
/// client.
void watch(const Library& torchCpu, void (*giveWay)());
/// Unused until watch() has been called.
State state();

} // namespace vramscope::agent::kineto
