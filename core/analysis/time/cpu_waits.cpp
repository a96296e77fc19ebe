#include "core/analysis/time/cpu_waits.h"

#include "core/base/text.h"

namespace vramscope {
namespace {

CpuWaits::Kind kindOf(std::string_view name) {
    if (name.starts_with("enumerate(DataLoader)")) return CpuWaits::Data;
    if (name.starts_with("gloo:") || name.starts_with("mpi:")) return CpuWaits::Collective;
    if (name == "aten::item" || name == "aten::_local_scalar_dense" || name == "aten::nonzero")
        return CpuWaits::Synchronisation;
    if (!name.starts_with("cu") && !name.starts_with("hip")) return CpuWaits::Count;
    if (name.ends_with("Synchronize") || name.ends_with("Memcpy") || name == "hipMemcpyWithStream")
        return CpuWaits::Synchronisation;
    return name.ends_with("Malloc") || name.ends_with("Free") || name.ends_with("HostAlloc")
               ? CpuWaits::Allocation
               : CpuWaits::Count;
}

} // namespace

CpuWaits::CpuWaits(const Recording& recording) : recording_(recording) {
    std::vector<std::optional<Kind>> kinds(recording.strings.size() + 1);
    std::array<std::vector<TimeRange>, Count> ranges;
    for (std::size_t i = 0; i < recording.slices.size(); ++i) {
        const Slice& slice = recording.slices[i];
        std::optional<Kind>& kind = kinds[slice.name.raw()];
        if (!kind) kind = kindOf(recording.text(slice.name));
        if (kind == Count) continue;
        const TimeRange range = recording.rangeOf(SliceId(i));
        if (!ranges[*kind].empty() && range.end <= ranges[*kind].back().end) continue;
        calls_[*kind].emplace_back(i);
        ranges[*kind].push_back(range);
    }
    for (std::size_t kind = 0; kind < Count; ++kind) covered_[kind] = Intervals(std::move(ranges[kind]));
}

SliceId CpuWaits::longestIn(Kind kind, TimeRange range) const {
    const std::vector<SliceId>& calls = calls_[kind];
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
