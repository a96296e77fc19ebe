// CPU tensor memory, by redirecting libc10's own calls of alloc_cpu and free_cpu.
#pragma once

#include "capture/agent/runtime/library.h"

namespace vramscope::agent::cpu_memory_hooks {

/// The hooks stay for good and only pass calls on while no viewer is attached.
bool install(const Library& c10);

} // namespace vramscope::agent::cpu_memory_hooks
