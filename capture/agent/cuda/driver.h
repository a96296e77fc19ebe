// Questions for the CUDA driver that the job has loaded. None of them initialises it or creates a context.
#pragma once

namespace vramscope::agent::cuda_driver {

/// 0 until the job has initialised CUDA.
int deviceCount();
/// Whether deviceCount() has ever found one. It does not call the driver.
bool wasSeenRunning();
/// The newest CUDA that the driver supports, such as 12, or 0.
int majorVersion();
/// Keeps the calling thread's CUDA calls from spoiling a graph capture on another. False if it cannot.
bool spareGraphCaptures();
/// Sends each device's name, size and UUID.
void sendDevices();

} // namespace vramscope::agent::cuda_driver
