#include "core/analysis/query/call_log.h"

#include "core/torch/names.h"

namespace vramscope {
namespace {

bool isInProcessOf(std::optional<MemorySpace> space, const Recording& recording, const Slice& slice) {
    return !space || recording.tracks[slice.track].space.process == space->process;
}

LoggedCall logOf(const Recording& recording, SliceId slice, std::optional<MemorySpace> space) {
    LoggedCall call{slice};
    const auto found = space ? recording.memory.find(*space) : recording.memory.end();
    if (found == recording.memory.end()) return call;
    const SpaceMemory& memory = found->second;
    const TimeRange range = recording.rangeOf(slice);
    const std::size_t first = memory.eventsBefore(std::max<Timestamp>(1, range.start)); // After the baseline.
    // A device comes into a live recording with its first block.
    const std::int64_t nothing = recording.metadata.isImported() ? kUnknown : 0;
    call.before = call.after = first > 0
                                   ? memory.events[first - 1].totals
                                   : MemoryTotals{nothing, nothing, space->isHost() ? kUnknown : nothing};
    call.peak = call.before.allocated;
    for (std::size_t i = first; i < memory.events.size() && memory.events[i].time <= range.end; ++i) {
        const MemoryEvent& event = memory.events[i];
        call.allocated += event.action == MemoryAction::Alloc ? event.size : 0;
        call.peak = std::max(call.peak, event.totals.allocated);
        call.after = event.totals;
    }
    return call;
}

} // namespace

std::vector<LoggedCall> operatorLog(const Recording& recording, std::optional<MemorySpace> space) {
    std::vector<bool> hasChildren(recording.slices.size());
    for (const Slice& slice : recording.slices) {
        if (slice.isOperator() && slice.parent) hasChildren[slice.parent.index()] = true;
    }
    std::vector<bool> isCovered(recording.slices.size()); // It is logged, or inside one that is.
    std::vector<LoggedCall> calls;
    for (std::size_t i = 0; i < recording.slices.size(); ++i) {
        const SliceId id(i);
        const Slice& slice = recording.slices[id];
        if (!slice.isOperator()) continue;
        const bool isInside = slice.parent && isCovered[slice.parent.index()];
        const std::string_view name = recording.text(slice.name);
        // Such as a custom Function, checkpointing, or a compiled region.
        const bool holdsOthers = slice.kind == SliceKind::BackwardNode || name.starts_with(kNodeWrapper) ||
                                 (hasChildren[id.index()] && name.find("::") == std::string_view::npos);
        isCovered[id.index()] = isInside || !holdsOthers;
        if (!isInside && !holdsOthers && isInProcessOf(space, recording, slice))
            calls.push_back(logOf(recording, id, space));
    }
    return calls;
}

std::vector<LoggedCall> rangeLog(const Recording& recording, std::optional<MemorySpace> space) {
    std::vector<LoggedCall> calls;
    for (std::size_t i = 0; i < recording.slices.size(); ++i) {
        if (recording.slices[i].kind == SliceKind::Range &&
            isInProcessOf(space, recording, recording.slices[i]))
            calls.push_back(logOf(recording, SliceId(i), space));
    }
    return calls;
}

} // namespace vramscope
