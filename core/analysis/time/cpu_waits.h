#pragma once

#include "core/analysis/time/intervals.h"
#include "core/store/recording.h"

namespace vramscope {

/// The calls in which the CPU waits rather than launches, known by their names.
class CpuWaits {
public:
    enum Kind : std::uint8_t { Data, Synchronisation, Allocation, Collective, Count };

    explicit CpuWaits(const Recording& recording);

    Duration within(Kind kind, TimeRange range) const { return covered_[kind].within(range); }
    /// The call that covers most of the range, if any.
    SliceId longestIn(Kind kind, TimeRange range) const;

private:
    const Recording& recording_;
    std::array<std::vector<SliceId>, Count> calls_; // In order, without those inside another.
    std::array<Intervals, Count> covered_;
};

} // namespace vramscope
