#include "core/analysis/tables.h"

#include <cmath>

#include "core/analysis/call_tables.h"
#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/overview.h"
#include "core/analysis/sites.h"
#include "core/analysis/time/time_tables.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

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

} // namespace

Table makeTable(const Recording& recording, TableKind kind, Grouping grouping, const Scope& scope,
                const TableOrder& order) {
    Table table = kind == TableKind::Operators ? operatorTable(recording, grouping, scope)
                  : kind == TableKind::Kernels ? kernelTable(recording, grouping, scope)
                  : kind == TableKind::Modules ? moduleTable(recording, grouping, scope)
                  : kind == TableKind::Sites   ? siteTable(recording, scope)
                  : kind == TableKind::Steps   ? stepTable(recording, scope)
                  : kind == TableKind::Idle    ? idleTable(recording, grouping, scope)
                                               : aliveTable(recording, scope);
    arrange(table, order);
    return table;
}

TableKind leadingTable(const Recording& recording) {
    if (recording.operatorCount() > 0 || !recording.metadata.isImported()) return TableKind::Operators;
    return recording.gpuWork.empty() ? TableKind::Sites : TableKind::Kernels;
}

std::int64_t shareValue(std::int64_t part, std::int64_t whole) {
    return whole > 0 ? std::llround(10'000 * static_cast<double>(part) / static_cast<double>(whole))
                     : kUnknown;
}

bool Table::knows(std::size_t column) const {
    const std::int64_t unknown = headings[column].unit >= Unit::BytesChange ? kUnknownChange : kUnknown;
    return rows.empty() || std::any_of(rows.begin(), rows.end(),
                                       [=](const Row& row) { return row.values[column] != unknown; });
}

std::int64_t tripleValue(const std::array<std::int32_t, 3>& sizes) {
    const auto fits = [](std::int32_t size) { return size >= 0 && size <= UINT16_MAX; };
    return sizes[0] > 0 && fits(sizes[1]) && fits(sizes[2])
               ? std::int64_t{sizes[0]} << 32 | std::int64_t{sizes[1]} << 16 | sizes[2]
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
    if (unit == Unit::Triple) {
        const std::int64_t y = value >> 16 & UINT16_MAX, z = value & UINT16_MAX;
        return std::to_string(value >> 32) + (y > 1 || z > 1 ? "×" + std::to_string(y) : "") +
               (z > 1 ? "×" + std::to_string(z) : "");
    }
    if (unit == Unit::Moment) return formatMoment(value);
    return unit == Unit::Count   ? formatCount(value)
           : unit == Unit::Bytes ? formatBytes(value)
                                 : formatDuration(value);
}

} // namespace vramscope
