#pragma once

#include "core/base/time.h"

namespace vramscope {

/// How long to wait for more kernels before a stretch of steps counts as complete. The GPU runs behind the
/// CPU, and the agent sends its records only with a heartbeat, ten times a second.
inline Duration waitForLateKernels(bool gpuHasPassedStretch) {
    constexpr Duration kAFewHeartbeats = 300 * kMillisecond; // Other streams may still report.
    constexpr Duration kALongQueue = 3 * kSecond; // The GPU may still be working through its launches.
    return gpuHasPassedStretch ? kAFewHeartbeats : kALongQueue;
}

} // namespace vramscope
