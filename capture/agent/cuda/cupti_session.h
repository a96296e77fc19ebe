// Our use of CUPTI, from turning it on to putting everything back. No two of these functions may run at once.
//
// A callback on each launching CUDA call writes that call's correlation id from the calling thread, in order
// with the thread's operators. The kernel's record arrives later with the same id, and the host joins them.
#pragma once

#include "capture/protocol/packed_notice.h"

namespace vramscope::agent::cupti_session {

struct Options {
    bool withKernels = true;
    /// Kineto has run and is idle now. Some versions keep CUPTI's only subscription for good, but activity
    /// records need none, so launches are then read from those.
    bool followsKineto = false;
};

/// Whether another client has turned on any kind of record. Only CUPTI 13.2 and later can tell.
bool isUsedByAnother();
/// Returns why it failed, or nothing.
protocol::PackedNotice start(Options options);
bool isOn();
/// Whether to record cudaMalloc and cudaFree, which is for jobs without PyTorch.
void recordDriverMemory(bool on);
/// Also calls off a finalising that has not begun.
void stop();
/// After stop(): shuts CUPTI down at the job's next synchronisation. Returns why it will not, or nothing.
protocol::PackedNotice finalizeSoon();
/// For a forked child, where CUDA cannot be used.
void abandon();

} // namespace vramscope::agent::cupti_session
