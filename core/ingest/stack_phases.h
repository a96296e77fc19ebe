// Finds steps and phases where there are no operators, from what each allocation's stack was doing and from
// any ranges. A phase runs from its first allocation to its last.
//
// On a GPU, backward runs on a thread of its own. With only Python frames its stacks are empty, or start at a
// hook or a recomputation and not at the program. Such work is backward if forward work came before it.
#pragma once

#include "core/store/store.h"

namespace vramscope {

/// Must be called after the device's memory events and all ranges have been written.
void findPhasesFromStacks(Store& store, MemorySpace space, bool sawJobStart);

} // namespace vramscope
