// PyTorch's flight recorder, which knows the collectives that were called before the attach too.
#pragma once

#include <chrono>

namespace vramscope::agent::collective_log {

/// Sends it from a thread of its own, since reading it takes a lock and asks CUDA about events. Needs no GIL.
void send();
/// Waits for that thread.
void finish(std::chrono::milliseconds limit);
/// For a forked child, which has no such thread.
void abandon();

} // namespace vramscope::agent::collective_log
