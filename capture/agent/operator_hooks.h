// Operators, backward nodes and record_function ranges, through PyTorch's global RecordFunction callbacks.
#pragma once

#include "capture/agent/library.h"
#include "capture/protocol/control.h"

namespace vramscope::agent::operator_hooks {

/// At the level of memory only ranges are recorded, which is enough to find the steps.
void install(const Library& torchCpu, protocol::Level level);
void remove();

} // namespace vramscope::agent::operator_hooks
