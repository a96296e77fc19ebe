#include "core/analysis/findings/idle_reserve.h"

#include "core/analysis/findings/stream_caches.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/segment_map.h"

namespace vramscope {
namespace {

/// A healthy cache keeps up to about this much beyond the peak, in the holes between blocks.
constexpr std::int64_t kIdleOneIn = 4;
/// A few of the allocator's 20 MiB segments are a large share of a small job, and harmless.
constexpr std::int64_t kLeastIdleBytes = 128 << 20;

} // namespace

std::vector<IdleReserve> IdleReserve::find(Examination& exam) {
    const SpaceMemory& memory = exam.memory;
    const std::int64_t reserved = memory.peak.reserved;
    const std::int64_t idle = reserved - std::max(memory.peak.active, memory.peak.allocated);
    // An OOM's own finding says where the idle bytes were, and so does that of the streams' caches.
    if (idle < std::max(reserved / kIdleOneIn, kLeastIdleBytes) || !memory.ooms.empty() ||
        !StreamCaches::find(exam).empty())
        return {};

    IdleReserve reserve{
        exam.placeAt(firstEvent(
            memory, [reserved](const MemoryEvent& event) { return event.totals.reserved == reserved; })),
        idle};
    const SegmentMap map = segmentMapAt(memory, momentAt(memory, reserve.time));
    for (const SegmentGroup& group : map.groups) reserve.pooled += group.pool != 0 ? group.free : 0;
    reserve.pinned = map.pinned;
    reserve.predatesRecording = memory.events[0].totals.reserved == reserved && memory.reports.empty();
    reserve.isInSegments = !map.groups.empty();
    reserve.advice = exam.adviseOnSettings(reserve.time);
    return {reserve};
}

} // namespace vramscope
