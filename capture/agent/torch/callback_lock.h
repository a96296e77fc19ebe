// PyTorch guards its global RecordFunction callbacks with a mutex, under which every thread copies the list
// at its first operator and after each change. Our callbacks make that copy allocate, and so wait for a
// fork() in progress, whose child would then find the mutex locked for ever.
#pragma once

#include "capture/agent/runtime/library.h"

namespace vramscope::agent::callback_lock {

/// False if the mutex cannot be found.
bool find(const Library& torchCpu);
/// For a forked child. The list is whole, because we only change it under forkGuard().
void unlockInChild();

} // namespace vramscope::agent::callback_lock
