#include "core/analysis/gpu_activity.h"

#include <unordered_map>

namespace vramscope {
namespace {

/// Visits each lane's work from the first that ends at `from` or later, for as long as `visit` returns true.
template <class Visit>
void sweepStreams(const Recording& recording, Timestamp from, const Visit& visit) {
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        if (recording.tracks[track].kind != TrackKind::Stream) continue;
        for (const Lane& lane : recording.lanes[track]) {
            std::size_t i =
                lane.partitionPoint([&](std::uint32_t item) { return recording.gpuWork[item].end < from; });
            while (i < lane.size() && visit(GpuWorkId(lane[i]), recording.gpuWork[lane[i]])) ++i;
        }
    }
}

} // namespace

void forEachGpuWorkRunningIn(const Recording& recording, TimeRange range, const GpuWorkVisitor& visit) {
    sweepStreams(recording, range.start, [&](GpuWorkId id, const GpuWork& work) {
        if (work.start > range.end) return false;
        visit(id, work);
        return true;
    });
}

void forEachGpuWorkLaunchedIn(const Recording& recording, TimeRange range, const GpuWorkVisitor& visit) {
    // A stream runs in launch order. The slack covers threads that race to launch, and the two clocks' error.
    constexpr Duration kSlack = kSecond;
    sweepStreams(recording, range.start - kSlack, [&](GpuWorkId id, const GpuWork& work) {
        if (work.launched != kUnknown && range.contains(work.launched)) visit(id, work);
        return work.launched <= range.end + kSlack;
    });
}

std::vector<KernelTotals> kernelTotals(const Recording& recording, TimeRange range) {
    std::unordered_map<std::uint32_t, KernelTotals> byName;
    forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId id, const GpuWork& work) {
        KernelTotals& totals =
            byName.try_emplace(work.name.raw(), KernelTotals{work.name, work.kind, 0, 0, id}).first->second;
        const GpuWork& longest = recording.gpuWork[totals.longest];
        ++totals.calls;
        totals.total += work.end - work.start;
        if (work.end - work.start > longest.end - longest.start) totals.longest = id;
    });
    std::vector<KernelTotals> rows;
    rows.reserve(byName.size());
    for (const auto& [name, totals] : byName) rows.push_back(totals);
    std::sort(rows.begin(), rows.end(), [&](const KernelTotals& a, const KernelTotals& b) {
        return std::pair(-a.total, recording.text(a.name)) < std::pair(-b.total, recording.text(b.name));
    });
    return rows;
}

std::map<int, Duration> gpuBusyTime(const Recording& recording, TimeRange range) {
    std::map<int, std::vector<TimeRange>> intervals;
    forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
        intervals[recording.tracks[work.track].device].push_back({work.start, work.end});
    });
    std::map<int, Duration> busy;
    for (auto& [device, list] : intervals) {
        std::sort(list.begin(), list.end(), [](TimeRange a, TimeRange b) { return a.start < b.start; });
        TimeRange uncounted = range;
        for (const TimeRange interval : list) {
            busy[device] += uncounted.overlap(interval);
            uncounted.start = std::max(uncounted.start, interval.end);
        }
    }
    return busy;
}

} // namespace vramscope
