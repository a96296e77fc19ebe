// Operators, backward nodes and record_function ranges, through PyTorch's global RecordFunction callbacks.
#pragma once

#include "capture/agent/library.h"
#include "capture/protocol/control.h"

namespace vramscope::agent::operator_hooks {

/// Only for ranges, which cost the other operators nothing.
void install(const Library& torchCpu);
/// Adds or removes the rest. A hook may call it.
void setLevel(const Library& torchCpu, protocol::Level level);
void remove();

} // namespace vramscope::agent::operator_hooks
