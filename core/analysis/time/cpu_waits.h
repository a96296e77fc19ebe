#pragma once

#include "core/analysis/query/intervals.h"
#include "core/store/recording.h"
#include "core/torch/names.h"

namespace vramscope {

/// The calls in which the CPU waits rather than launches, known by their names.
class CpuWaits {
public:
    explicit CpuWaits(const Recording& recording);

    Duration within(WaitKind kind, TimeRange range) const {
        return covered_[static_cast<std::size_t>(kind)].within(range);
    }
    /// The call that covers most of the range, if any.
    SliceId longestIn(WaitKind kind, TimeRange range) const;
    /// In order, without those inside another.
    const std::vector<SliceId>& callsOf(WaitKind kind) const {
        return calls_[static_cast<std::size_t>(kind)];
    }

private:
    static constexpr auto kKinds = static_cast<std::size_t>(WaitKind::Count);
    const Recording& recording_;
    std::array<std::vector<SliceId>, kKinds> calls_; // In order, without those inside another.
    std::array<Intervals, kKinds> covered_;
};

} // namespace vramscope
