// Operators, backward nodes and record_function ranges, through PyTorch's global RecordFunction callbacks.
#pragma once

#include "capture/agent/runtime/library.h"
#include "capture/protocol/control.h"

namespace vramscope::agent::operator_hooks {

/// Runs the tests that install() would, which take some milliseconds.
void prepare(const Library& torchCpu, protocol::Level level);

// A hook may call these.
void install(const Library& torchCpu, protocol::Level level);
/// For the time between windows.
void countStepsOnly(const Library& torchCpu);
void remove();

/// Whether an optimizer has run during any capture.
bool jobHasStepped();

} // namespace vramscope::agent::operator_hooks
