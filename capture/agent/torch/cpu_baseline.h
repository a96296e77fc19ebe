#pragma once

#include "capture/agent/torch/census.h"

namespace vramscope::agent::cpu_baseline {

/// Sends the CPU tensors that predate the capture, and which blocks on any device are parameters or optimizer
/// state. It is an estimate, since tensors that only C++ refers to are not found.
void send(const Census& census);

} // namespace vramscope::agent::cpu_baseline
