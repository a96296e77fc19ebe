#include "core/analysis/time/idle_gaps.h"

#include "core/analysis/query/sampling.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

/// Python and the dispatcher take about this long from one launch to the next.
constexpr Duration kLaunchTime = 150 * kMicrosecond;
/// An operator that only launches returns well within this, so a longer one works on the CPU.
constexpr Duration kLongOperator = 1000 * kMicrosecond;
/// An operator that is this many times as long as a gap, such as a compiled region, does not explain it.
constexpr int kTooLongToExplain = 4;
/// A short wait for the GPU does not explain a gap longer than this.
constexpr Duration kLongHostWork = 100 * kMillisecond;

class GapExplainer {
public:
    GapExplainer(const Recording& recording, const CpuWaits& waits) : recording_(recording), waits_(waits) {}

    IdleGap explain(TimeRange range, GpuWorkId next) const {
        const GpuWork& work = recording_.gpuWork[next];
        const auto because = [&](IdleCause cause, SliceId activity = {}) {
            return IdleGap{range, cause, activity, next};
        };
        if (work.launched == kUnknown) return because(IdleCause::Unknown);
        const TimeRange late{range.start, std::clamp(work.launched, range.start, range.end)};
        if (late.duration() == 0) return because(IdleCause::Queued);
        // The launching call itself can take long, to load a kernel or to stage a copy.
        if (const TimeRange rest{late.end, range.end};
            rest.duration() > std::max(late.duration(), kLongOperator)) {
            const bool isInCall = work.op && 2 * rest.overlap(recording_.rangeOf(work.op)) > rest.duration();
            return isInCall ? because(IdleCause::Operator, work.op) : because(IdleCause::Queued);
        }
        for (const auto& [kind, cause] : {std::pair(WaitKind::Data, IdleCause::Data),
                                          std::pair(WaitKind::Allocation, IdleCause::Allocation)}) {
            if (2 * waits_.within(kind, late) > late.duration())
                return because(cause, waits_.longestIn(kind, late));
        }
        const SliceId sync = waits_.longestIn(WaitKind::Synchronisation, late);
        // Without that wait, the CPU would have been ahead by no more than its length.
        const bool wasWaiting =
            sync && recording_.slices[sync].start <= range.start &&
            late.duration() <=
                std::max(kLongHostWork, kTooLongToExplain * recording_.rangeOf(sync).duration());
        if (late.duration() <= kLaunchTime)
            return wasWaiting ? because(IdleCause::Synchronisation, sync)
                              : because(IdleCause::Launches, work.op);

        const auto [longest, covered] = operatorsIn(late);
        if (longest && longest != sync &&
            late.overlap(recording_.rangeOf(longest)) > std::max(late.duration() / 2, kLongOperator))
            return because(IdleCause::Operator, longest);
        if (wasWaiting) return because(IdleCause::Synchronisation, sync);
        return because(2 * covered > late.duration() ? IdleCause::Launches : IdleCause::OtherCode, work.op);
    }

private:
    /// The outermost operator that covers most of the range, and how much they all cover.
    std::pair<SliceId, Duration> operatorsIn(TimeRange range) const {
        SliceId longest;
        Duration most = 0;
        Duration covered = 0;
        for (std::size_t track = 0; track < recording_.tracks.size(); ++track) {
            if (recording_.tracks[track].kind != TrackKind::Operators || recording_.lanes[track].empty())
                continue;
            const LaneView lane(recording_, TrackId(track), 0);
            for (std::size_t i = lane.firstReaching(range.start);
                 i < lane.size() && lane[i].range.start < range.end; ++i) {
                const Duration overlap = range.overlap(lane[i].range);
                covered += overlap;
                if (overlap <= most || lane[i].range.duration() > kTooLongToExplain * range.duration())
                    continue;
                most = overlap;
                longest = SliceId(lane.rowAt(i));
            }
        }
        return {longest, covered};
    }

    const Recording& recording_;
    const CpuWaits& waits_;
};

} // namespace

std::vector<IdleGap> idleGapsOf(const Recording& recording, MemorySpace space, const CpuWaits& waits) {
    std::vector<std::pair<Timestamp, GpuWorkId>> starts;
    for (std::size_t i = 0; i < recording.gpuWork.size(); ++i) {
        if (recording.tracks[recording.gpuWork[i].track].space == space)
            starts.emplace_back(recording.gpuWork[i].start, i);
    }
    std::sort(starts.begin(), starts.end());
    const GapExplainer explainer(recording, waits);
    std::vector<IdleGap> gaps;
    Timestamp busyUntil = starts.empty() ? 0 : starts[0].first;
    Timestamp lastLaunch = 0;
    for (const auto& [start, id] : starts) {
        // Between two samples, the GPU ran work that the recording lacks.
        const Timestamp launched = recording.gpuWork[id].launched;
        const bool isKnown =
            unsampledTimeIn(recording, {std::min(std::exchange(lastLaunch, launched), launched), launched}) ==
            0;
        if (start > busyUntil && isKnown) gaps.push_back(explainer.explain({busyUntil, start}, id));
        busyUntil = std::max(busyUntil, recording.gpuWork[id].end);
    }
    return gaps;
}

} // namespace vramscope
