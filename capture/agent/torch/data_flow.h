// Which storages each operator is given and returns, and in which shapes.
#pragma once

#include "capture/agent/runtime/library.h"
#include "capture/agent/runtime/thread_log.h"
#include "capture/agent/torch/layout.h"

namespace vramscope::agent::data_flow {

/// False if this PyTorch lacks a function that is needed.
bool bind(const Library& torchCpu);

/// For the thread that is calling the operator, and so keeps its tensors alive.
void write(ThreadLog& log, torch_layout::Values values, bool areResults);

} // namespace vramscope::agent::data_flow
