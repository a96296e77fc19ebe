// Operators, backward nodes and record_function ranges, through PyTorch's global RecordFunction callbacks.
#pragma once

#include "capture/agent/library.h"

namespace vramscope::agent::operator_hooks {

/// Without `withOperators` only ranges are recorded, which is enough to find the steps.
void install(const Library& torchCpu, bool withOperators);
void remove();

} // namespace vramscope::agent::operator_hooks
