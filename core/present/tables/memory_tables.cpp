#include "core/present/tables/memory_tables.h"

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/sites.h"
#include "core/analysis/query/overview.h"
#include "core/present/words/labels.h"
#include "core/present/words/site_names.h"
#include "core/present/words/why_missing.h"

namespace vramscope {
namespace {

template <class Row>
SiteNames sitesOf(const std::vector<Row>& rows) {
    SiteNames sites;
    for (const Row& row : rows) {
        if (const Site* site = std::get_if<Site>(&row.group)) sites.add(*site);
    }
    return sites;
}

Table::Name nameOf(const Recording& recording, const BlockGroup& group, const SiteNames& sites) {
    if (const Site* site = std::get_if<Site>(&group)) return {sites.of(*site), fullSiteLabel(*site)};
    const std::string label = groupLabel(recording, group);
    return {label, label};
}

} // namespace

Table aliveTable(const Recording& recording, const Scope& scope) {
    constexpr std::array kTitles{"Call site", "Module", "Category", "Stream", "Owner"};
    Table table{kTitles[static_cast<std::size_t>(scope.holders)],
                {{"Alive", Unit::Bytes, "What it holds at this moment."},
                 {"Blocks", Unit::Count, "In how many blocks.", false},
                 {"Largest", Unit::Bytes, "Its largest block.", false}}};
    const auto space = scope.space ? scope.space : mainSpace(recording);
    auto lack = lackOfBlocks(recording, space);
    if (!lack) lack = lackOfGroups(recording, scope.holders);
    table.whyEmpty = whyMissing(recording, lack);
    if (lack) return table;
    table.whyEmpty = "Nothing is allocated at this moment.";
    const SpaceMemory& memory = recording.memory.at(*space);
    BlockGrouper grouper(recording, memory, scope.holders);
    const std::vector<Holder> holders = holdersAt(grouper, momentAt(memory, scope.moment));
    const SiteNames sites = sitesOf(holders);
    for (const Holder& holder : holders) {
        table.add(
            nameOf(recording, holder.group, sites),
            {holder.bytes, holder.blocks, holder.largest ? memory.events[holder.largest].size : kUnknown},
            holder.largest ? Selection(MemoryEventRef{*space, holder.largest}) : Selection());
    }
    return table;
}

const TableColumns<SiteTotals>& siteColumns() {
    using Row = const SiteTotals&;
    static const TableColumns<SiteTotals> kColumns{
        {"at_peak_bytes",
         {"At the peak", Unit::Bytes, "What it held at the highest point of the range."},
         [](const Recording&, Row row) { return row.atPeak; }},
        {"at_end_bytes",
         {"At the end", Unit::Bytes, "What it held at the end of the range."},
         [](const Recording&, Row row) { return row.atEnd; }},
        {"allocated_bytes",
         {"Allocated", Unit::Bytes, "All that it allocated in the range. Frees do not cancel it."},
         [](const Recording&, Row row) { return row.allocated; }},
        {"allocations",
         {"Allocations", Unit::Count, "How often it allocated in the range.", false},
         [](const Recording&, Row row) { return row.allocations; }},
        {"recomputed_bytes",
         {"Recomputed", Unit::Bytes,
          "The part of what it allocated that checkpointing made again in backward."},
         [](const Recording&, Row row) { return row.recomputed; }}};
    return kColumns;
}

std::vector<SiteTotals> rankedSites(const Recording& recording, MemorySpace space, TimeRange range) {
    std::vector<SiteTotals> rows = siteTotals(recording, space, range);
    const auto nameAndFrame = [&recording](const SiteTotals& row) {
        const Site* site = locatedSite(row.group);
        return std::pair(groupLabel(recording, row.group), site != nullptr ? site->frame : StackId());
    };
    std::sort(rows.begin(), rows.end(), [&](const SiteTotals& a, const SiteTotals& b) {
        const auto order = std::tie(b.atPeak, b.allocated) <=> std::tie(a.atPeak, a.allocated);
        return std::is_neq(order) ? std::is_lt(order) : nameAndFrame(a) < nameAndFrame(b);
    });
    return rows;
}

Table siteTable(const Recording& recording, const Scope& scope) {
    Table table = siteColumns().emptyTable(hasCategoriesForSites(recording) ? "Category" : "Call site",
                                           "at_peak_bytes");
    if (recording.stagesOf(StageKind::Recomputation).empty())
        table.headings.resize(siteColumns().placeOf("recomputed_bytes"));
    const auto space = scope.space ? scope.space : mainSpace(recording);
    table.whyEmpty =
        space ? "Nothing was allocated or alive in this range." : whyMissing(recording, Lack::Memory);
    if (recording.metadata.source.isMessageLog) table.whyEmpty = whyMissing(recording, Lack::Stacks);
    if (!space) return table;
    const std::vector<SiteTotals> rows = rankedSites(recording, *space, scope.range);
    const SiteNames sites = sitesOf(rows);
    for (const SiteTotals& row : rows) {
        table.add(nameOf(recording, row.group, sites), siteColumns().valuesOf(recording, row),
                  MemoryEventRef{*space, row.largest});
        if (row.atPeak == kUnknown) table.rankedBy = siteColumns().placeOf("allocated_bytes");
    }
    return table;
}

} // namespace vramscope
