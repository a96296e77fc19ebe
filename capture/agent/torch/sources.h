// What the agent can get from PyTorch.
#pragma once

#include "capture/agent/runtime/source.h"

namespace vramscope::agent {

/// Each change of CPU and GPU memory.
Source& memorySource();
/// What only Python can tell: versions, the rank, modules' names, and the memory that was there before.
Source& stateSource();
/// Operators, backward nodes and ranges.
Source& operatorSource();

} // namespace vramscope::agent
