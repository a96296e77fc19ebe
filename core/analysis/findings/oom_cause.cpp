#include "core/analysis/findings/oom_cause.h"

#include <algorithm>

namespace vramscope {

OomCause causeOfOom(const DeviceShares& device) {
    // A device that is simply full always has some holes, so a suspect must have more of the device than
    // this.
    constexpr std::int64_t kTriflePercent = 3;
    // A CUDA context and its libraries take up to the smaller of these outside PyTorch, in any job.
    constexpr std::int64_t kLargestContext = std::int64_t{1} << 30;
    constexpr std::int64_t kContextPercent = 14;

    const std::int64_t unusual =
        device.outside - std::min(kLargestContext, device.whole / 100 * kContextPercent);
    struct Suspect {
        OomCause cause;
        std::int64_t weight; // The bytes that it is to blame for.
        std::int64_t room;   // What the request would gain without it, beyond the holes and free bytes.
    };
    Suspect worst{OomCause::Capacity, device.whole / 100 * kTriflePercent};
    for (const Suspect& suspect : {Suspect{OomCause::Leak, device.leaked, device.leaked},
                                   Suspect{OomCause::Garbage, device.garbage, device.garbage},
                                   Suspect{OomCause::FailedAttempt, device.inTracebacks, device.inTracebacks},
                                   Suspect{OomCause::Fragmentation, device.holes, 0},
                                   Suspect{OomCause::PrivatePool, device.pooled, device.pooled},
                                   Suspect{OomCause::OutsideTorch, unusual, device.outside}}) {
        if (suspect.weight > worst.weight && suspect.room + device.holes + device.free >= device.request)
            worst = suspect;
    }
    return worst.cause;
}

} // namespace vramscope
