// The CUDA allocator's state, asked for through Python because its C++ structs change between releases.
// Both functions need the GIL, and do nothing until the job itself has initialised CUDA.
#pragma once

namespace vramscope::agent::cuda_baseline {

void sendBlocks();
void sendRetryCounts();

} // namespace vramscope::agent::cuda_baseline
