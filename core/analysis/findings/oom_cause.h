// These can take room that tensors in use do not need: a leak, garbage, what a failed pass left, holes, a
// private pool's cache, and memory outside PyTorch. An OOM's cause is the largest of them that is more than a
// trifle, and whose room would have been enough. If there is none, the device is too small.
#pragma once

#include <cstdint>

namespace vramscope {

enum class OomCause { Capacity, Fragmentation, PrivatePool, OutsideTorch, Leak, Garbage, FailedAttempt };

/// A device's bytes when a request failed.
struct DeviceShares {
    std::int64_t request = 0, whole = 0;
    std::int64_t free = 0, outside = 0; // Both are 0 where a cap on the process refused.
    std::int64_t holes = 0, pooled = 0;
    std::int64_t leaked = 0, garbage = 0, inTracebacks = 0;
};

OomCause causeOfOom(const DeviceShares& device);

} // namespace vramscope
