// A stop ends a blocked write that is partly done, and the job would see a short count. So the thread is sent
// on to a few instructions that make one more call for the rest, add up the counts, and return to the job.
#pragma once

#include "capture/injector/tracee.h"

namespace vramscope::injector {

/// Returns whether the thread was leaving a transfer with a short count, which it will now complete.
bool completeShortTransfer(Tracee& tracee);

} // namespace vramscope::injector
