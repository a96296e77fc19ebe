#include "core/present/tables/time_tables.h"

#include "core/analysis/flops/utilisation.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/time/step_times.h"
#include "core/base/hash_map.h"
#include "core/present/words/labels.h"
#include "core/present/words/utilisation.h"
#include "core/present/words/why_missing.h"

namespace vramscope {

Table stepTable(const Recording& recording, const Scope& scope) {
    Table table{"Step",
                {{"Start", Unit::Moment, "When it started, from the start of the recording.", false},
                 {"Time", Unit::Time, "On the CPU, from the end of the step before."},
                 {"Data", Unit::Time, "The CPU's time in a DataLoader."}}};
    table.ranksAscending = true;
    table.whyEmpty = recording.steps().empty() || !recording.metadata.hasTime
                         ? "This recording has no timed steps. With torch.profiler, call its step()."
                         : "No step ran in this range.";
    if (!recording.metadata.hasTime) return table;
    if (recording.operatorCount() > 0)
        table.note = describe(recording, utilisationOf(recording, scope.range));
    std::optional<GpuTime> gpu;
    if (const auto space = gpuFor(recording, scope.space); space && !recording.hasTooMuchGpuWork()) {
        gpu.emplace(recording, *space);
        table.headings.insert(
            table.headings.end(),
            {{"On GPU", Unit::Time,
              "From when the GPU had done the earlier steps' work until it had done this one's."},
             {"Compute", Unit::Time, "The GPU's time in kernels other than communication."},
             {"Comm", Unit::Time, "Its time in communication, with no compute running."},
             {"Copies", Unit::Time, "Its time in copies and memsets, with no kernel running."},
             {"Idle", Unit::Time, "Its time with nothing running."},
             {"Hidden", Unit::Share, "The share of all communication that ran behind compute.", false}});
    }
    std::size_t number = 0;
    for (const StepTime& step : stepTimesOf(recording, gpu ? &*gpu : nullptr, CpuWaits(recording))) {
        const std::string name = "step " + std::to_string(stepNumber(recording, number++)) +
                                 (step.excuse    ? std::string(" (with ") + stageLabel(*step.excuse) + ")"
                                  : step.isSlow  ? " (slow)"
                                  : step.isWhole ? ""
                                                 : " (in part)");
        if (step.range.end < scope.range.start || step.range.start > scope.range.end) continue;
        const TimeSplit split = step.gpu.value_or(TimeSplit());
        const bool knowsWaits = recording.metadata.hasOperators && !recording.metadata.isOfSeveralRanks();
        Table::Row& row = table.add(
            {name, name}, {step.range.start, step.range.duration(), knowsWaits ? step.dataWait : kUnknown,
                           split.total(), split.compute, split.communication, split.copies, split.idle,
                           shareValue(split.hidden, split.allCommunication())});
        row.range = step.range;
    }
    return table;
}

Table idleTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    const bool isByGap = grouping == Grouping::ByCall;
    Table table{"GPU idle",
                {{"Gaps", Unit::Count, "How often the GPU went idle for this reason.", false},
                 {"Idle", Unit::Time, "For how long."}},
                1};
    if (isByGap) table.headings[0] = {"Start", Unit::Moment, "When the GPU went idle.", false};
    if (!isByGap) table.headings.push_back({"Longest", Unit::Time, "The longest such gap."});
    const auto space = gpuFor(recording, scope.space);
    table.whyEmpty = space ? "The GPU was never idle between two kernels in this range."
                           : whyMissing(recording, Lack::Kernels);
    if (space && recording.hasTooMuchGpuWork()) table.whyEmpty = whyMissing(recording, Lack::Room);
    if (!space || recording.hasTooMuchGpuWork()) return table;
    // Gaps with the same cause, call and stack have the same description.
    HashMap<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> nameOfKey;
    std::map<std::string, std::uint32_t> nameIndexes;
    for (IdleGap gap : idleGapsOf(recording, *space, CpuWaits(recording))) {
        if (scope.range.overlap(gap.range) == 0) continue;
        const Selection example = gap.activity ? Selection(gap.activity) : Selection(gap.next);
        if (!isByGap && gap.cause == IdleCause::Launches) gap.activity = {};
        const Slice activity = gap.activity ? recording.slices[gap.activity] : Slice();
        const auto [entry, isNew] =
            nameOfKey.try_emplace({std::uint64_t{activity.name.raw()} << 8 | static_cast<unsigned>(gap.cause),
                                   activity.stack.raw()});
        if (isNew) {
            const std::string name = describeIdle(recording, gap);
            entry.value() = nameIndexes.try_emplace(name, table.names.size()).first->second;
            if (entry->second == table.names.size()) table.names.push_back({name, name});
        }
        const Duration length = gap.range.duration();
        if (isByGap || entry->second == table.rows.size())
            table.rows.push_back({entry->second, {isByGap ? gap.range.start : 0}});
        Table::Row& row = isByGap ? table.rows.back() : table.rows[entry->second];
        row.values[0] += isByGap ? 0 : 1;
        row.values[1] += length;
        if (length <= row.values[2]) continue;
        row.values[2] = length;
        row.example = example;
        row.range = gap.range;
    }
    return table;
}

} // namespace vramscope
