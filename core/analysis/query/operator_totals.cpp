#include "core/analysis/query/operator_totals.h"

#include "core/analysis/query/gpu_activity.h"
#include "core/base/cancellable_work.h"
#include "core/base/hash_map.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

bool outlivesOutermostOperator(const Recording& recording, const SpaceMemory& memory,
                               MemoryEventId allocation) {
    const MemoryEventId end = memory.endOf(allocation);
    if (!end) return true;
    const auto outermostOf = [&recording](SliceId op) {
        while (op && recording.slices[op].parent) op = recording.slices[op].parent;
        return op;
    };
    const SliceId outermost = outermostOf(memory.events[allocation].op);
    const MemoryEvent& free = memory.events[end];
    return outermostOf(free.op) != outermost && free.time >= recording.rangeOf(outermost).end;
}

} // namespace

TimeRange spanOfSlices(const Recording& recording, TrackKind kind, TimeRange range) {
    TimeRange span = range;
    for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
        if (recording.tracks[track].kind != kind) continue;
        for (std::size_t index = 0; index < recording.lanes[track].size(); ++index) {
            const LaneView lane(recording, TrackId(track), index);
            for (const Timestamp edge : {range.start, range.end}) {
                const std::size_t position = lane.firstReaching(edge);
                if (position == lane.size() || !lane[position].range.contains(edge)) continue;
                span = {std::min(span.start, lane[position].range.start),
                        std::max(span.end, lane[position].range.end)};
            }
        }
    }
    return span;
}

void forEachAllocation(const Recording& recording, const Scope& scope,
                       const std::function<void(const SpaceMemory&, MemoryEventId)>& visit) {
    for (const auto& [space, memory] : recording.memory) {
        if (scope.space && *scope.space != space) continue;
        const std::size_t last = memory.eventsBefore(scope.range.end + 1);
        for (std::size_t i = memory.eventsBefore(scope.range.start); i < last; ++i) {
            CancellableWork::check(i);
            if (memory.events[i].action == MemoryAction::Alloc && memory.events[i].op)
                visit(memory, MemoryEventId(i));
        }
    }
}

void forEachOperatorCost(const Recording& recording, const Scope& scope,
                         const std::function<void(SliceId, const OperatorCost&)>& visit) {
    if (recording.operatorCount() == 0) return;
    const TimeRange span = spanOfSlices(recording, TrackKind::Operators, scope.range);
    const std::size_t first = recording.slicesBefore(span.start);
    const std::size_t count = recording.slicesBefore(span.end + 1) - first;
    // Apart, since fresh memory is much of the cost, and many recordings need only one of them.
    struct Times {
        Duration inChildren, selfDevice, totalDevice;
    };
    struct Bytes {
        std::int64_t allocated, kept;
    };
    BigArray<Times> times(count + 1);
    BigArray<Bytes> bytes(recording.memory.empty() ? 0 : count + 1);
    // The last place takes what is outside the span.
    const auto placeOf = [&](SliceId id) { return id ? std::min(id.index() - first, count) : count; };

    forEachGpuWorkLaunchedIn(recording, span, [&](GpuWorkId, const GpuWork& work) {
        times[placeOf(work.op)].selfDevice += work.end - work.start;
    });
    for (std::size_t i = count; i-- > 0;) {
        CancellableWork::check(i);
        times[i].totalDevice += times[i].selfDevice;
        Times& outer = times[placeOf(recording.slices.inPlace(first + i).parent)];
        outer.inChildren += recording.rangeOf(SliceId(first + i)).duration();
        outer.totalDevice += times[i].totalDevice;
    }
    forEachAllocation(recording, {span, scope.space}, [&](const SpaceMemory& memory, MemoryEventId id) {
        const MemoryEvent& event = memory.events[id];
        Bytes& sums = bytes[placeOf(event.op)];
        sums.allocated += event.size;
        if (outlivesOutermostOperator(recording, memory, id)) sums.kept += event.size;
    });

    for (std::size_t i = 0; i < count; ++i) {
        CancellableWork::check(i);
        const SliceId id(first + i);
        const TimeRange range = recording.rangeOf(id);
        if (!recording.slices.inPlace(id.index()).isOperator() || range.end < scope.range.start ||
            range.start > scope.range.end)
            continue;
        const Bytes sums = i < bytes.size() ? bytes[i] : Bytes();
        visit(id, {.selfCpu = range.duration() - times[i].inChildren,
                   .selfDevice = times[i].selfDevice,
                   .allocated = sums.allocated,
                   .kept = sums.kept,
                   .totalCpu = range.duration(),
                   .totalDevice = times[i].totalDevice});
    }
}

OperatorCost knownPartOf(OperatorCost cost, const Metadata& metadata) {
    if (!metadata.hasTime) cost.selfCpu = cost.totalCpu = kUnknown;
    if (!metadata.hasKernels) cost.selfDevice = cost.totalDevice = kUnknown;
    if (!metadata.hasMemory) cost.allocated = kUnknown;
    if (!metadata.hasMemory || !metadata.hasLifetimes) cost.kept = kUnknown;
    return cost;
}

std::vector<OperatorTotals> operatorTotals(const Recording& recording, const Scope& scope, bool byInputsToo) {
    struct Calls {
        std::pair<std::int64_t, Duration> highest;
        std::vector<Duration> cpu, gpu;
    };
    const auto keyOf = [byInputsToo](const Slice& slice) {
        return std::pair<std::uint64_t, std::uint32_t>(slice.name.raw(),
                                                       byInputsToo ? slice.inputs.raw() : 0);
    };
    const auto isRepeated = [&](const Slice& slice) {
        SliceId outer = slice.parent;
        for (int depth = slice.lane; depth > 0 && outer; --depth) {
            const Slice& row = recording.slices.inPlace(outer.index());
            if (keyOf(row) == keyOf(slice)) return true;
            outer = row.parent;
        }
        return false;
    };
    std::vector<OperatorTotals> rows;
    std::vector<Calls> calls;
    HashMap<std::pair<std::uint64_t, std::uint32_t>, std::size_t> rowOfKey;
    forEachOperatorCost(recording, scope, [&](SliceId id, const OperatorCost& cost) {
        const Slice& slice = recording.slices[id];
        const std::size_t index = rowOfKey.try_emplace(keyOf(slice), rows.size()).first->second;
        if (index == rows.size()) {
            rows.push_back({slice.name, 0, {}, id, byInputsToo ? slice.inputs : StringId()});
            calls.emplace_back();
        }
        OperatorTotals& row = rows[index];
        ++row.calls;
        row.cost.selfCpu += cost.selfCpu;
        row.cost.selfDevice += cost.selfDevice;
        row.cost.allocated += cost.allocated;
        row.cost.kept += cost.kept;
        if (const std::pair weight(cost.allocated, cost.selfDevice + cost.selfCpu);
            weight > calls[index].highest) {
            calls[index].highest = weight;
            row.costliest = id;
        }
        if (isRepeated(slice)) return;
        row.cost.totalCpu += calls[index].cpu.emplace_back(cost.totalCpu);
        row.cost.totalDevice += calls[index].gpu.emplace_back(cost.totalDevice);
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i].cpu = spreadOf(calls[i].cpu);
        rows[i].gpu = spreadOf(calls[i].gpu);
    }
    const auto key = [&recording](const OperatorTotals& row) {
        return std::tuple(-row.cost.allocated, -row.cost.selfDevice, -row.cost.selfCpu,
                          recording.text(row.name), recording.text(row.inputs));
    };
    std::sort(rows.begin(), rows.end(), [&key](const auto& a, const auto& b) { return key(a) < key(b); });
    return rows;
}

} // namespace vramscope
