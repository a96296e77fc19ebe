#include "core/analysis/query/arrows.h"

#include "core/store/lane_view.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

SliceId launchOf(const Recording& recording, const GpuWork& work) {
    const auto threadOf = [&recording](const Slice& slice) { return recording.tracks[slice.track].thread(); };
    for (std::size_t i = recording.slicesBefore(work.launched);
         i < recording.slices.size() && recording.slices[i].start == work.launched; ++i) {
        const Slice& slice = recording.slices[i];
        if (slice.kind == SliceKind::RuntimeCall &&
            (!work.op || threadOf(slice) == threadOf(recording.slices[work.op])))
            return SliceId(i);
    }
    return {};
}

} // namespace

Slice chargedSlice(const Recording& recording, SliceId op) {
    const Slice& slice = recording.slices[op];
    if (slice.kind != SliceKind::Operator || slice.forward) return slice;
    const std::vector<Lane>& lanes = recording.lanes[slice.track.index()];
    if (std::size_t{slice.lane} + 1 >= lanes.size()) return slice;
    const LaneView below(recording, slice.track, slice.lane + 1);
    const std::size_t next = below.firstAfter(op.index());
    if (next == below.size()) return slice;
    const Slice& child = recording.slices[below.rowAt(next)];
    return child.parent == op && child.kind == SliceKind::BackwardNode ? child : slice;
}

std::vector<Arrow> arrowsTo(const Recording& recording, GpuWorkId id) {
    const GpuWork& work = recording.gpuWork[id];
    const SliceId launch = launchOf(recording, work);
    std::vector<Arrow> arrows;
    if (work.op) arrows.push_back({work.op, launch ? Selection(launch) : Selection(id), work.launched});
    if (launch) arrows.push_back({launch, id, work.launched});
    return arrows;
}

std::vector<SliceId> backwardOf(const Recording& recording, SliceId op) {
    constexpr std::size_t kFurthest = 4'000'000; // Far more slices than any step has.
    const Slice& outer = recording.slices[op];
    const TimeRange range = recording.rangeOf(op);
    std::vector<SliceId> nodes;
    const std::size_t first = recording.slicesBefore(range.end);
    for (std::size_t i = first; i < std::min(recording.slices.size(), first + kFurthest); ++i) {
        const Slice& node = recording.slices[i];
        if (node.kind != SliceKind::BackwardNode || !node.forward || node.forward < op) continue;
        const Slice& forward = recording.slices[node.forward];
        const bool isInside =
            node.forward == op || (forward.track == outer.track && forward.start < range.end);
        if (isInside && !isAccumulateGrad(recording.text(node.name))) nodes.emplace_back(i);
    }
    return nodes;
}

} // namespace vramscope
