// Measures a device at each OOM, and gives the OOM its cause.
#pragma once

#include "core/analysis/findings/oom_cause.h"
#include "core/analysis/findings/relief.h"

namespace vramscope {

struct Oom : Finding {
    OomCause cause = OomCause::Capacity;
    MemoryEventId failure; // The subject may be a block that is to blame.
    Site requester;
    std::int64_t request = 0, allocated = 0, reserved = 0;
    std::int64_t limit = 0; // The most that PyTorch could have reserved.
    std::optional<std::int64_t> capacity, deviceFree;
    std::optional<std::int64_t> outside; // A lower bound where the device's free bytes are unknown.
    bool isCapped = false;               // The device had room, so a cap on the process refused.
    bool exceedsDevice = false;          // The request alone is larger than the device.

    // The free bytes in PyTorch's cache.
    bool knowsSegments = false;
    std::int64_t holes = 0, largestHole = 0;
    std::int64_t elsewhere = 0; // The part of `holes` that serves other streams or sizes.
    std::int64_t pooled = 0;    // Kept apart by private pools.
    std::int64_t withheld = 0;  // The part of `pooled` that is in the default pool.
    std::uint16_t fullestPool = 0;

    std::vector<Leak> leaks; // Those before it.
    std::int64_t leaked = 0;
    CensusId census; // The one that was taken at it, if any.
    std::int64_t garbage = 0,
                 inTracebacks =
                     0; // Apart from the leaks. Without a census, the second is what earlier attempts left.
    std::int64_t pinningBlocks = 0; // Of the site, in segments that were at least half empty.
    SettingAdvice advice;
    Relief relief; // For the cause Capacity.
    /// Null unless the whole step is known, or estimated, to need more than there is.
    std::shared_ptr<const plan::Options> options;

    /// The leak that holds the most. `leaks` must not be empty.
    const Leak& worstLeak() const;
    bool outgrowsAnySetting() const { return options && options->unchanged.peak.allocated > limit; }

    static std::vector<Oom> find(Examination& exam);
};

} // namespace vramscope
