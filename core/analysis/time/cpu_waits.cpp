#include "core/analysis/time/cpu_waits.h"

namespace vramscope {
CpuWaits::CpuWaits(const Recording& recording) : recording_(recording) {
    std::vector<std::optional<std::size_t>> kinds(recording.strings.size() + 1);
    std::array<std::vector<TimeRange>, kKinds> ranges;
    for (std::size_t i = 0; i < recording.slices.size(); ++i) {
        const Slice& slice = recording.slices[i];
        std::optional<std::size_t>& kind = kinds[slice.name.raw()];
        if (!kind) kind = static_cast<std::size_t>(waitKindOf(recording.text(slice.name)));
        if (kind == kKinds) continue;
        const TimeRange range = recording.rangeOf(SliceId(i));
        if (!ranges[*kind].empty() && range.end <= ranges[*kind].back().end) continue;
        calls_[*kind].emplace_back(i);
        ranges[*kind].push_back(range);
    }
    for (std::size_t kind = 0; kind < kKinds; ++kind) covered_[kind] = Intervals(std::move(ranges[kind]));
}

SliceId CpuWaits::longestIn(WaitKind kind, TimeRange range) const {
    const std::vector<SliceId>& calls = calls_[static_cast<std::size_t>(kind)];
    SliceId longest;
    Duration most = 0;
    for (auto call =
             std::partition_point(calls.begin(), calls.end(),
                                  [&](SliceId id) { return recording_.rangeOf(id).end < range.start; });
         call != calls.end() && recording_.slices[*call].start <= range.end; ++call) {
        if (const Duration overlap = range.overlap(recording_.rangeOf(*call)); overlap > most) {
            most = overlap;
            longest = *call;
        }
    }
    return longest;
}

} // namespace vramscope
