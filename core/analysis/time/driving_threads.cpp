#include "core/analysis/time/driving_threads.h"

#include "core/analysis/query/gpu_activity.h"
#include "core/base/sorting.h"
#include "core/store/lane_view.h"

namespace vramscope {

DrivingThreads::DrivingThreads(const Recording& recording, TimeRange range) : range_(range) {
    std::vector<std::size_t> counts(recording.tracks.size());
    std::vector<bool> drives(recording.tracks.size());
    for (std::size_t i = recording.slicesBefore(range.start), end = recording.slicesBefore(range.end);
         i < end; ++i) {
        const Slice& slice = recording.slices.inPlace(i);
        if (slice.isOperator() && recording.tracks[slice.track].space.process == 0)
            ++counts[slice.track.index()];
        if (slice.kind == SliceKind::BackwardNode) drives[slice.track.index()] = true;
    }
    forEachGpuWorkLaunchedIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
        if (work.op) drives[recording.slices[work.op].track.index()] = true;
    });
    if (!counts.empty()) drives[std::ranges::max_element(counts) - counts.begin()] = true;

    std::vector<Call> all;
    for (std::size_t track = 0; track < counts.size(); ++track) {
        if (!drives[track] || counts[track] == 0) continue;
        threads_.insert(recording.tracks[track].number);
        const LaneView lane(recording, TrackId(track), 0);
        for (std::size_t i = lane.firstReaching(range.start);
             i < lane.size() && lane[i].range.start < range.end; ++i)
            all.push_back({lane[i].range, SliceId(lane.rowAt(i))});
    }
    sortNearlySorted(all, [](const Call& a, const Call& b) { return a.range.start < b.range.start; });
    for (Call call : all) {
        call.range = {std::max(call.range.start, calls_.empty() ? range.start : calls_.back().range.end),
                      std::min(call.range.end, range.end)};
        if (call.range.duration() > 0) calls_.push_back(call);
    }
}

TimeRange DrivingThreads::pauseAround(Timestamp time) const {
    const auto next =
        std::ranges::upper_bound(calls_, time, {}, [](const Call& call) { return call.range.start; });
    const Timestamp start = next == calls_.begin() ? range_.start : std::prev(next)->range.end;
    return start > time ? TimeRange{time, time}
                        : TimeRange{start, next == calls_.end() ? range_.end : next->range.start};
}

} // namespace vramscope
