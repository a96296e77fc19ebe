#pragma once

#include "capture/agent/torch/found_objects.h"

namespace vramscope::agent::cpu_baseline {

/// Sends the CPU tensors that predate the capture, and which blocks on any device are parameters or optimizer
/// state. It is an estimate, since tensors that no Python object leads to are not found.
void send(const FoundObjects& found);

} // namespace vramscope::agent::cpu_baseline
