#include "core/analysis/memory/memory_tables.h"

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/overview.h"
#include "core/analysis/sites.h"
#include "core/analysis/why_missing.h"

namespace vramscope {
namespace {

/// In full, it has the file's folder too.
Table::Name nameOf(const Recording& recording, const Site& site) {
    const std::string_view file = site.frame ? recording.text(recording.stacks[site.frame].file) : "";
    const std::size_t folderSize = file.find_last_of("/\\") + 1;
    const bool isLocated = !file.empty() && site.label.starts_with(file.substr(folderSize));
    return {site.label, std::string(file.substr(0, isLocated ? folderSize : 0)) + site.label};
}

} // namespace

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
        table.add(
            nameOf(recording, holder.site),
            {holder.bytes, holder.blocks, holder.largest ? memory.events[holder.largest].size : kUnknown},
            holder.largest ? Selection(MemoryEventRef{*device, holder.largest}) : Selection());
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
        table.add(nameOf(recording, row), {row.atPeak, row.atEnd, row.allocated, row.allocations},
                  MemoryEventRef{*device, row.largest});
        if (row.atPeak == kUnknown) table.rankedBy = 2;
    }
    return table;
}

} // namespace vramscope
