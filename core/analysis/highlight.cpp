#include "core/analysis/highlight.h"

#include "core/analysis/samplers.h"

namespace vramscope {
namespace {

/// By slice: whether it is like the example, or inside one that is.
std::vector<bool> slicesLike(const Recording& recording, const Slice& example, bool byShape,
                             std::vector<bool>& alike) {
    const auto keyOf = [&recording](const Slice& slice) {
        const Module& module = recording.modules[slice.module.index()];
        return std::tuple(module.rootClassName, module.path, module.className);
    };
    std::vector<bool> inside(recording.slices.size());
    alike.resize(inside.size());
    for (std::size_t i = 0; i < inside.size(); ++i) {
        const Slice& slice = recording.slices[i];
        alike[i] = example.isModule() ? slice.isModule() && keyOf(slice) == keyOf(example)
                                      : slice.isOperator() && slice.name == example.name &&
                                            (!byShape || slice.inputs == example.inputs);
        inside[i] = alike[i] || (slice.parent && inside[slice.parent.index()]) ||
                    (slice.moduleCall && inside[slice.moduleCall.index()]);
    }
    return inside;
}

} // namespace

Highlight eventsOfRow(const Recording& recording, const Selection& example, Grouping grouping) {
    const auto* slice = std::get_if<SliceId>(&example);
    const auto* kernel = std::get_if<GpuWorkId>(&example);
    if (slice == nullptr && kernel == nullptr) return {};
    const bool byShape = grouping == Grouping::ByShape;
    std::vector<bool> alike;
    const std::vector<bool> inside = slice != nullptr
                                         ? slicesLike(recording, recording.slices[*slice], byShape, alike)
                                         : std::vector<bool>();
    const auto isWorkAlike = [&](const GpuWork& work) {
        if (kernel == nullptr) return work.op && inside[work.op.index()];
        const GpuWork& wanted = recording.gpuWork[*kernel];
        return work.name == wanted.name &&
               (!byShape || (work.grid == wanted.grid && work.block == wanted.block));
    };
    Highlight highlight;
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        const bool isStream = recording.tracks[track].kind == TrackKind::Stream;
        for (std::size_t lane = 0; lane < recording.lanes[track].size() && (isStream || slice != nullptr);
             ++lane) {
            for (const std::uint32_t item : recording.lanes[track][lane]) {
                if (isStream ? isWorkAlike(recording.gpuWork[item]) : alike[item])
                    highlight[{TrackId(track), lane}].append(item);
            }
        }
    }
    return highlight;
}

} // namespace vramscope
