// CPU tensor memory, by redirecting libc10's own calls of alloc_cpu and free_cpu.
#pragma once

#include "capture/agent/runtime/library.h"

namespace vramscope::agent::cpu_memory_hooks {

/// The hooks stay for good and only pass calls on while no viewer is attached.
void install(const Library& c10);
bool areInstalled();

} // namespace vramscope::agent::cpu_memory_hooks
