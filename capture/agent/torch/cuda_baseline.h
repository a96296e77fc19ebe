// The CUDA allocator's state, asked for through Python because its C++ structs change between releases.
// All of it needs the GIL, and does nothing until the job itself has initialised CUDA.
#pragma once

#include "capture/agent/python/turn.h"

namespace vramscope::agent::cuda_baseline {

void sendBlocks(Turn& turn);
void sendRetryCounts(Turn& turn);
/// Of its cache of pinned host memory, which PyTorch tells from 2.7 on.
void sendPinnedTotals();
/// The job may change them at any time. Older PyTorch only gives them in a snapshot.
void sendSettings(Turn& turn, bool mayTakeSnapshot);

} // namespace vramscope::agent::cuda_baseline
