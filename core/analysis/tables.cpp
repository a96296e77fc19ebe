#include "core/analysis/tables.h"

#include <cmath>
#include <unordered_map>

#include "core/analysis/gpu_activity.h"
#include "core/analysis/labels.h"
#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/module_totals.h"
#include "core/analysis/overview.h"
#include "core/analysis/sites.h"
#include "core/analysis/time/time_tables.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// Gives each distinct name one entry in the table.
class NameIndex {
public:
    NameIndex(const Recording& recording, Table& table, bool shorten)
        : recording_(recording), table_(table), shorten_(shorten) {}

    std::uint32_t of(StringId name) {
        const auto [entry, isNew] = indexes_.try_emplace(name.raw(), table_.names.size());
        if (isNew) {
            const std::string full(recording_.text(name));
            table_.names.push_back({shorten_ ? shortKernelName(full) : full, full});
        }
        return entry->second;
    }

private:
    const Recording& recording_;
    Table& table_;
    bool shorten_;
    std::unordered_map<std::uint32_t, std::uint32_t> indexes_;
};

Table::Heading firstHeading(Grouping grouping) {
    if (grouping == Grouping::ByName) return {"Calls", Unit::Count, "How often it ran.", false};
    return {"Start", Unit::Moment, "When it started, from the start of the recording.", false};
}

Table operatorTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    Table table{"Operator",
                {firstHeading(grouping),
                 {"Allocated", Unit::Bytes, "All that it allocated itself. Frees do not cancel it."},
                 {"Kept", Unit::Bytes, "The part still alive when its outermost operator returned."},
                 {"GPU self", Unit::Time, "The kernels, copies and memsets that it launched itself."},
                 {"CPU self", Unit::Time, "Its time on the CPU, less that of the operators it called."}},
                1};
    if (!recording.metadata.hasMemory) table.rankedBy = recording.gpuWork.empty() ? 4 : 3;
    const bool countsCalls = grouping == Grouping::ByCall && !recording.metadata.hasTime;
    if (countsCalls)
        table.headings[0] = {"Index", Unit::Count, "Its place in the order of operators.", false};
    NameIndex names(recording, table, false);
    const auto addRow = [&](StringId name, std::int64_t first, const OperatorCost& cost, SliceId example) {
        const OperatorCost known = knownPartOf(cost, recording.metadata);
        table.rows.push_back(
            {names.of(name), {first, known.allocated, known.kept, known.selfDevice, known.selfCpu}, example});
    };
    if (grouping == Grouping::ByName) {
        for (const OperatorTotals& row : operatorTotals(recording, scope))
            addRow(row.name, row.calls, row.cost, row.costliest);
    } else {
        forEachOperatorCost(recording, scope, [&](SliceId id, const OperatorCost& cost) {
            addRow(recording.slices[id].name, recording.slices[id].start / (countsCalls ? kTick : 1), cost,
                   id);
        });
    }
    table.whyEmpty = recording.operators.empty() ? recording.noticeOn(notice::kOperators) : "";
    if (table.whyEmpty.empty())
        table.whyEmpty =
            recording.metadata.isImported() && recording.operators.empty()
                ? "This file has no operators. A torch.profiler trace with CPU activity has them."
                : "No operators ran in this range.";
    return table;
}

Table kernelTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    Table table{"Kernel", {firstHeading(grouping), {"GPU time", Unit::Time, "Its time on the GPU."}}, 1};
    NameIndex names(recording, table, true);
    if (grouping == Grouping::ByName) {
        table.headings.push_back({"Mean", Unit::Time, "The mean time of a call."});
        table.headings.push_back({"Longest", Unit::Time, "The time of its longest call."});
        for (const KernelTotals& row : kernelTotals(recording, scope.range)) {
            const GpuWork& longest = recording.gpuWork[row.longest];
            table.rows.push_back({names.of(row.name),
                                  {row.calls, row.total, row.total / row.calls, longest.end - longest.start},
                                  row.longest});
        }
    } else {
        table.headings.push_back({"Stream", Unit::Count, "The stream that it ran on.", false});
        forEachGpuWorkRunningIn(recording, scope.range, [&](GpuWorkId id, const GpuWork& work) {
            table.rows.push_back({names.of(work.name),
                                  {work.start, work.end - work.start, recording.tracks[work.track].number},
                                  id});
        });
    }
    table.whyEmpty = recording.gpuWork.empty() ? whyNoKernels(recording) : "No kernels ran in this range.";
    return table;
}

Table moduleTable(const Recording& recording, const Scope& scope) {
    Table table{
        "Module",
        {firstHeading(Grouping::ByName),
         {"Allocated", Unit::Bytes, "All that it and its submodules allocated, in forward and backward."},
         {"Forward", Unit::Time, "CPU time from its first operator to its last."},
         {"Backward", Unit::Time, "CPU time in the backward work of its operators."}},
        1};
    for (const ModuleTotals& row : moduleTotals(recording, scope)) {
        std::string label = moduleLabel(recording, row.module.id);
        if (!label.starts_with(recording.text(row.module.className)))
            label.append(" (").append(recording.text(row.module.className)) += ")";
        table.rows.push_back(
            {static_cast<std::uint32_t>(table.names.size()),
             {row.calls, recording.metadata.hasMemory ? row.allocated : kUnknown, row.forward, row.backward},
             row.firstCall});
        table.names.push_back({label, label});
    }
    table.whyEmpty = recording.operators.empty() ? recording.noticeOn(notice::kOperators) : "";
    if (recording.metadata.isImported() && recording.modules.empty())
        table.whyEmpty = "This file names no modules. A torch.profiler trace with with_stack=True does.";
    if (table.whyEmpty.empty()) table.whyEmpty = "No modules were called in this range.";
    if (!recording.metadata.hasMemory) table.rankedBy = 2;
    return table;
}

/// In full, it has the file's folder too.
Table::Name nameOf(const Recording& recording, const Site& site) {
    const std::string_view file = site.frame ? recording.text(recording.stacks[site.frame].file) : "";
    const std::size_t folderSize = file.find_last_of("/\\") + 1;
    const bool isLocated = !file.empty() && site.label.starts_with(file.substr(folderSize));
    return {site.label, std::string(file.substr(0, isLocated ? folderSize : 0)) + site.label};
}

Table aliveTable(const Recording& recording, const Scope& scope) {
    constexpr std::array kTitles{"Call site", "Module", "Category", "Stream"};
    Table table{kTitles[static_cast<std::size_t>(scope.holders)],
                {{"Alive", Unit::Bytes, "What it holds at this moment."},
                 {"Blocks", Unit::Count, "In how many blocks.", false},
                 {"Largest", Unit::Bytes, "Its largest block.", false}}};
    const auto device = scope.device ? scope.device : mainDevice(recording);
    table.whyEmpty = whyNoBlocks(recording, device);
    if (table.whyEmpty.empty()) table.whyEmpty = whyNoGroups(recording, scope.holders);
    if (!table.whyEmpty.empty()) return table;
    table.whyEmpty = "Nothing is allocated at this moment.";
    const DeviceMemory& memory = recording.memory.at(*device);
    BlockGrouper grouper(recording, memory, scope.holders);
    for (const Holder& holder : holdersAt(grouper, momentAt(memory, scope.moment))) {
        table.rows.push_back(
            {static_cast<std::uint32_t>(table.names.size()),
             {holder.bytes, holder.blocks, holder.largest ? memory.events[holder.largest].size : kUnknown},
             holder.largest ? Selection(MemoryEventRef{*device, holder.largest}) : Selection()});
        table.names.push_back(nameOf(recording, holder.site));
    }
    return table;
}

Table siteTable(const Recording& recording, const Scope& scope) {
    Table table{hasCategoriesForSites(recording) ? "Category" : "Call site",
                {{"At the peak", Unit::Bytes, "What it held at the highest point of the range."},
                 {"At the end", Unit::Bytes, "What it held at the end of the range."},
                 {"Allocated", Unit::Bytes, "All that it allocated in the range. Frees do not cancel it."},
                 {"Allocations", Unit::Count, "How often it allocated in the range.", false}}};
    const auto device = scope.device ? scope.device : mainDevice(recording);
    table.whyEmpty = device ? "Nothing was allocated or alive in this range." : whyNoMemory(recording);
    if (!device) return table;
    for (const SiteTotals& row : siteTotals(recording, *device, scope.range)) {
        table.rows.push_back({static_cast<std::uint32_t>(table.names.size()),
                              {row.atPeak, row.atEnd, row.allocated, row.allocations},
                              MemoryEventRef{*device, row.largest}});
        table.names.push_back(nameOf(recording, row));
        if (row.atPeak == kUnknown) table.rankedBy = 2;
    }
    return table;
}

void arrange(Table& table, const TableOrder& order) {
    if (!order.filter.empty() && !table.rows.empty()) {
        const std::string filter = lowerCase(order.filter);
        std::vector<bool> matches;
        for (const Table::Name& name : table.names) {
            matches.push_back(lowerCase(name.full + '\n' + name.shown).find(filter) != std::string::npos);
        }
        std::erase_if(table.rows, [&matches](const Table::Row& row) { return !matches[row.name]; });
        table.whyEmpty = "No name in this range matches the filter.";
    }
    const int column =
        std::min(order.sortBy.value_or(table.rankedBy), static_cast<int>(table.headings.size()) - 1);
    const auto isLess = [&](const Table::Row& a, const Table::Row& b) {
        return column == TableOrder::kByName ? table.names[a.name].shown < table.names[b.name].shown
                                             : a.values[column] < b.values[column];
    };
    std::stable_sort(table.rows.begin(), table.rows.end(), [&](const Table::Row& a, const Table::Row& b) {
        return (order.sortBy ? order.descending : !table.ranksAscending) ? isLess(b, a) : isLess(a, b);
    });
    table.matchingRows = table.rows.size();
    table.rows.resize(std::min(order.limit, table.rows.size()));
    table.rows.shrink_to_fit();
}

} // namespace

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order) {
    Table table = kind == TableKind::Operators ? operatorTable(recording, grouping, scope)
                  : kind == TableKind::Kernels ? kernelTable(recording, grouping, scope)
                  : kind == TableKind::Modules ? moduleTable(recording, scope)
                  : kind == TableKind::Sites   ? siteTable(recording, scope)
                  : kind == TableKind::Steps   ? stepTable(recording, scope)
                  : kind == TableKind::Idle    ? idleTable(recording, grouping, scope)
                                               : aliveTable(recording, scope);
    arrange(table, order);
    return table;
}

TableKind leadingTable(const Recording& recording) {
    if (!recording.operators.empty() || !recording.metadata.isImported()) return TableKind::Operators;
    return recording.gpuWork.empty() ? TableKind::Sites : TableKind::Kernels;
}

std::int64_t shareValue(std::int64_t part, std::int64_t whole) {
    return whole > 0 ? std::llround(10'000 * static_cast<double>(part) / static_cast<double>(whole))
                     : kUnknown;
}

std::string formatValue(std::int64_t value, Unit unit) {
    if (unit >= Unit::BytesChange) {
        if (value == kUnknownChange) return "–";
        return value == 0 ? "0"
                          : (value > 0 ? "+" : "") +
                                (unit == Unit::BytesChange ? formatBytes(value) : formatDuration(value));
    }
    if (value == kUnknown) return "–";
    if (unit == Unit::Share)
        return std::to_string((value + 5) / 100) + "." + std::to_string((value + 5) / 10 % 10) + " %";
    if (unit == Unit::Moment) return formatMoment(value);
    return unit == Unit::Count   ? formatCount(value)
           : unit == Unit::Bytes ? formatBytes(value)
                                 : formatDuration(value);
}

} // namespace vramscope
