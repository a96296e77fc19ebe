// What the agent can get from CUDA.
#pragma once

#include "capture/agent/runtime/source.h"

namespace vramscope::agent {

/// The devices, their kernels and copies, and in a job without PyTorch their memory.
Source& kernelSource();

} // namespace vramscope::agent
