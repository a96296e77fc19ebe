// GPU work through CUPTI.
//
// A callback on each launching CUDA call writes that call's correlation id from the calling thread, in order
// with the thread's operators. The kernel's record arrives later with the same id, and the host joins them.
#pragma once

namespace vramscope::agent::cupti_hooks {

/// Only once the job has initialised CUDA: with no driver, any call into CUPTI 13.2 crashes the process.
/// Sends a notice if there will be no kernels.
void start(bool withKernels);
/// Whether to record cudaMalloc and cudaFree, which is for jobs without PyTorch.
void recordDriverMemory(bool on);
/// Delivers the GPU work that has finished.
void flush();
void stop();
/// For a forked child, where CUDA cannot be used.
void abandon();

} // namespace vramscope::agent::cupti_hooks
