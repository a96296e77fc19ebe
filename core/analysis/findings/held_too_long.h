#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// Blocks that are alive at the peak and never read again, where dropping them would lower it.
struct HeldTooLong : Finding {
    std::vector<plan::Unread> unread;
    std::int64_t peakBefore = 0, peakAfter = 0;

    static std::vector<HeldTooLong> find(Examination& exam);
};

} // namespace vramscope
