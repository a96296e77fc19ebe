#include "core/present/views/highlight.h"

#include "core/analysis/query/gpu_activity.h"

namespace vramscope {
namespace {

/// Adds the slices from `first` to `last` that are like the example. Returns for each whether it is one of
/// them or inside one.
std::vector<bool> addSlicesLike(Highlight& highlight, const Recording& recording, const Slice& example,
                                bool byShape, std::size_t first, std::size_t last) {
    const auto keyOf = [&recording](const Slice& slice) {
        const Module& module = recording.modules[slice.module.index()];
        return std::tuple(module.rootClassName, module.path, module.className);
    };
    std::vector<bool> inside(last - first);
    const auto isInside = [&](SliceId id) { return id && id.index() >= first && inside[id.index() - first]; };
    for (std::size_t i = first; i < last; ++i) {
        const Slice& slice = recording.slices[i];
        const bool isAlike = example.isModule() ? slice.isModule() && keyOf(slice) == keyOf(example)
                                                : slice.isOperator() && slice.name == example.name &&
                                                      (!byShape || slice.inputs == example.inputs);
        if (isAlike)
            highlight[{slice.track, slice.lane}].push_back({recording.rangeOf(SliceId(i)), Label(slice)});
        inside[i - first] = isAlike || isInside(slice.parent) || isInside(slice.moduleCall);
    }
    return inside;
}

} // namespace

Highlight eventsOfRow(const Recording& recording, const Selection& example, Grouping grouping,
                      TimeRange range) {
    const bool byShape = grouping == Grouping::ByShape;
    Highlight highlight;
    const auto addWork = [&](const auto& isAlike) {
        forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
            if (isAlike(work))
                highlight[{work.track, work.lane}].push_back({{work.start, work.end}, Label(work)});
        });
    };
    if (const auto* slice = std::get_if<SliceId>(&example)) {
        const std::size_t first = recording.slicesBefore(range.start);
        const std::vector<bool> inside = addSlicesLike(highlight, recording, recording.slices[*slice],
                                                       byShape, first, recording.slicesBefore(range.end + 1));
        addWork([&](const GpuWork& work) {
            return work.op && work.op.index() - first < inside.size() && inside[work.op.index() - first];
        });
    } else if (const auto* kernel = std::get_if<GpuWorkId>(&example)) {
        addWork([byShape, wanted = recording.gpuWork[*kernel]](const GpuWork& work) {
            return work.name == wanted.name &&
                   (!byShape || (work.grid == wanted.grid && work.block == wanted.block));
        });
    }
    return highlight;
}

} // namespace vramscope
