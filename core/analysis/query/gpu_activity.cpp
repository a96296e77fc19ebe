#include "core/analysis/query/gpu_activity.h"

#include "core/analysis/query/intervals.h"
#include "core/base/hash_map.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

/// Visits each lane's work from the first that ends at `from` or later, for as long as `visit` returns true.
template <class Visit>
void sweepStreams(const Recording& recording, Timestamp from, const Visit& visit) {
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        if (recording.tracks[track].kind != TrackKind::Stream) continue;
        for (std::size_t index = 0; index < recording.lanes[track].size(); ++index) {
            const LaneView lane(recording, TrackId(track), index);
            for (std::size_t i = lane.firstReaching(from); i < lane.size(); ++i) {
                const GpuWorkId id(lane.rowAt(i));
                if (!visit(id, recording.gpuWork[id])) break;
            }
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

std::vector<KernelTotals> kernelTotals(const Recording& recording, TimeRange range, bool byGridAndBlockToo) {
    using Triple = std::array<std::int32_t, 3>;
    struct Calls {
        KernelTotals totals;
        std::vector<Duration> durations;
        Duration longest = 0;
        double occupied = 0, weight = 0;
    };
    std::map<std::tuple<StringId, Triple, Triple>, Calls> byKey;
    HashMap<std::uint64_t, Calls*> byName; // Saves the search for most calls.
    forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId id, const GpuWork& work) {
        Calls*& known = byName[work.name.raw()];
        if (known == nullptr || byGridAndBlockToo)
            known = &byKey[{work.name, byGridAndBlockToo ? work.grid : Triple(),
                            byGridAndBlockToo ? work.block : Triple()}];
        Calls& calls = *known;
        KernelTotals& totals = calls.totals;
        if (totals.calls++ == 0) totals = {work.name, work.kind, 1, 0, id};
        const Duration duration = calls.durations.emplace_back(work.end - work.start);
        totals.total += duration;
        if (duration > calls.longest) totals.longest = id;
        calls.longest = std::max(calls.longest, duration);
        if (work.occupancy == kUnknown) return;
        const auto weight = static_cast<double>(std::max<Duration>(1, duration));
        calls.occupied += work.occupancy * weight;
        calls.weight += weight;
    });
    std::vector<KernelTotals> rows;
    rows.reserve(byKey.size());
    for (auto& [key, calls] : byKey) {
        rows.emplace_back(calls.totals).spread = spreadOf(calls.durations);
        if (calls.weight > 0) rows.back().occupancy = calls.occupied / calls.weight;
    }
    std::sort(rows.begin(), rows.end(), [&](const KernelTotals& a, const KernelTotals& b) {
        return std::pair(-a.total, recording.text(a.name)) < std::pair(-b.total, recording.text(b.name));
    });
    return rows;
}

std::map<MemorySpace, Duration> gpuBusyTime(const Recording& recording, TimeRange range) {
    std::map<MemorySpace, std::vector<TimeRange>> intervals;
    forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
        intervals[recording.tracks[work.track].space].push_back({work.start, work.end});
    });
    std::map<MemorySpace, Duration> busy;
    for (auto& [space, list] : intervals) busy[space] = Intervals(std::move(list)).within(range);
    return busy;
}

std::string gpuNameAmong(const Recording& recording, const std::set<MemorySpace>& gpus) {
    std::set<std::string> names;
    for (const auto& [space, info] : recording.metadata.devices) {
        if (gpus.contains(space) && !info.name.empty()) return info.name;
        if (!info.name.empty()) names.insert(info.name);
    }
    return names.size() == 1 ? *names.begin() : "";
}

} // namespace vramscope
