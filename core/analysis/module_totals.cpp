#include "core/analysis/module_totals.h"

namespace vramscope {

std::vector<ModuleTotals> moduleTotals(const Recording& recording, const Scope& scope) {
    if (recording.modules.empty()) return {};
    std::vector<ModuleTotals> rows;
    std::map<std::tuple<StringId, StringId, StringId>, std::size_t> rowOfName;
    std::vector<std::size_t> rowOfModule;
    for (const Module& module : recording.modules) {
        const auto [entry, isNew] =
            rowOfName.try_emplace({module.rootClassName, module.path, module.className}, rows.size());
        if (isNew) rows.push_back({module});
        rowOfModule.push_back(entry->second);
    }
    const auto rowOf = [&](SliceId call) { return rowOfModule[recording.slices[call].module.index()]; };
    // A module that calls itself counts once, at its outermost call.
    const auto counts = [&](SliceId call) {
        for (SliceId outer = recording.slices[call].parent; outer; outer = recording.slices[outer].parent) {
            if (rowOf(outer) == rowOf(call)) return false;
        }
        const TimeRange range = recording.rangeOf(call);
        return range.end >= scope.range.start && range.start <= scope.range.end;
    };

    const TimeRange span = spanOfSlices(recording, TrackKind::Modules, scope.range);
    const std::size_t first = recording.slicesBefore(span.start);
    std::vector<std::int64_t> allocated(recording.slicesBefore(span.end + 1) - first);
    const auto charge = [&](SliceId call, std::int64_t bytes) {
        if (call && call.index() - first < allocated.size()) allocated[call.index() - first] += bytes;
    };
    forEachAllocation(recording, {span, scope.device}, [&](const DeviceMemory& memory, MemoryEventId id) {
        charge(recording.slices[memory.events[id].op].moduleCall, memory.events[id].size);
    });
    // Backwards, so that each call has its children's bytes before it hands them to its parent.
    for (std::size_t i = allocated.size(); i-- > 0;) {
        const SliceId call(first + i);
        const Slice& slice = recording.slices[call];
        if (!slice.isModule()) continue;
        charge(slice.parent, allocated[i]);
        if (!counts(call)) continue;
        ModuleTotals& row = rows[rowOf(call)];
        const bool isForward = slice.kind == SliceKind::ModuleForward;
        (isForward ? row.forward : row.backward) += recording.rangeOf(call).duration();
        row.calls += isForward ? 1 : 0;
        row.allocated += allocated[i];
        row.firstCall = call;
    }

    std::erase_if(rows, [](const ModuleTotals& row) { return !row.firstCall; });
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
        return a.allocated != b.allocated ? a.allocated > b.allocated
                                          : a.allocated == 0 && a.forward > b.forward;
    });
    return rows;
}

} // namespace vramscope
