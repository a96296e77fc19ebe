#pragma once

#include "core/analysis/allocator/advice.h"
#include "core/analysis/findings/finding.h"

namespace vramscope {

/// What the findings about one device share. The costly parts are worked out when first asked for.
class Examination {
public:
    /// `givenCapacity` overrides the recording's.
    Examination(const Recording& recording, int device, std::optional<std::int64_t> givenCapacity);

    const Recording& recording;
    const int device;
    const DeviceMemory& memory;
    const std::optional<std::int64_t> capacity;
    BlockGrouper sites;
    bool leakFilledDevice = false; // Then no setting is worth recommending.

    Finding start(FindingKind kind, std::string title, MemoryEventId subject) const;
    /// The few largest.
    std::vector<Holder> largestHoldersAt(std::size_t moment);
    /// Null if nothing can be replayed.
    const WhatIf* whatIf();
    /// Makes the setting that helps most the finding's remedy. If none does, says so after `otherwise`.
    void recommendSetting(Finding& finding, const std::string& otherwise);

private:
    std::optional<WhatIf> whatIf_;
    std::optional<Advice> advice_;
};

/// "1.78 GiB from train.py:29 forward, 117 MiB (no stack)"
std::string listOf(const std::vector<Holder>& holders);

/// "87 %"
std::string shareOf(std::int64_t part, std::int64_t whole);

} // namespace vramscope
