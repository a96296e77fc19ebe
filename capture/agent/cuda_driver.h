// Questions for the CUDA driver that the job has loaded. None of them initialises it or creates a context.
#pragma once

namespace vramscope::agent::cuda_driver {

/// 0 until the job has initialised CUDA.
int deviceCount();
/// Sends each device's name, size and UUID.
void sendDevices();

} // namespace vramscope::agent::cuda_driver
