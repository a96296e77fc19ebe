#include "core/analysis/path/host_spans.h"

#include "core/analysis/time/driving_threads.h"

namespace vramscope {
namespace {

/// Both are in order. Those of `over` may overlap each other, and then the earlier one counts.
std::vector<PathSpan> overlaid(std::vector<PathSpan> under, const std::vector<PathSpan>& over) {
    if (over.empty()) return under;
    std::vector<PathSpan> result;
    result.reserve(under.size() + 2 * over.size());
    auto top = over.begin();
    for (const PathSpan& span : under) {
        for (Timestamp time = span.range.start; time < span.range.end; time = result.back().range.end) {
            while (top != over.end() && top->range.end <= time) ++top;
            const bool isCovered = top != over.end() && top->range.start <= time;
            const Timestamp change = top == over.end() ? kNever
                                     : isCovered       ? top->range.end
                                                       : top->range.start;
            const TimeRange piece{time, std::min(change, span.range.end)};
            if (isCovered && !result.empty() && top->range.start < time) {
                result.back().range.end = piece.end;
            } else {
                result.emplace_back(isCovered ? *top : span).range = piece;
            }
        }
    }
    return result;
}

} // namespace

std::vector<PathSpan> hostSpansOf(const Recording& recording, const CpuWaits& waits, TimeRange range) {
    const DrivingThreads driving(recording, range);
    const auto waitsOf = [&](WaitKind kind, PathCause cause) {
        std::vector<PathSpan> spans;
        for (const SliceId id : waits.callsOf(kind)) {
            const Slice& slice = recording.slices[id];
            TimeRange time = recording.rangeOf(id);
            if (range.overlap(time) == 0) continue;
            if (kind == WaitKind::Collective) {
                // It runs on a thread of its own. The step has waited for it if nothing ran as it ended.
                const TimeRange pause = driving.pauseAround(time.end);
                time.start = std::max(time.start, pause.start);
            } else if (!driving.includes(recording.tracks[slice.track].number)) {
                continue;
            }
            if (time.duration() > 0)
                spans.push_back({time, {cause, kind == WaitKind::Data ? StringId() : slice.name}, id});
        }
        return spans;
    };

    std::vector<PathSpan> operators;
    operators.reserve(driving.calls().size());
    for (const DrivingThreads::Call& call : driving.calls())
        operators.push_back(
            {call.range, {PathCause::Operator, recording.slices[call.slice].name}, call.slice});
    std::vector<PathSpan> spans = overlaid({{range}}, operators);
    spans = overlaid(std::move(spans), waitsOf(WaitKind::Collective, PathCause::HostCollective));
    spans = overlaid(std::move(spans), waitsOf(WaitKind::Data, PathCause::Data));
    spans = overlaid(std::move(spans), waitsOf(WaitKind::Allocation, PathCause::Allocation));
    // Without a GPU, .item() waits for nothing.
    if (!recording.gpuWork.empty())
        spans = overlaid(std::move(spans), waitsOf(WaitKind::Synchronisation, PathCause::Synchronisation));
    for (const StageKind kind : {StageKind::Collection, StageKind::Saving, StageKind::Compilation}) {
        std::vector<PathSpan> stages;
        for (const Stage& stage : recording.stagesOf(kind)) {
            if (range.overlap(stage.range) > 0) stages.push_back({stage.range, {PathCause::Interruption}});
        }
        spans = overlaid(std::move(spans), stages);
    }
    return spans;
}

} // namespace vramscope
