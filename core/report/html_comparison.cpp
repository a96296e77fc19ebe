#include "core/report/html_comparison.h"

#include "core/analysis/compare/alignment.h"
#include "core/analysis/compare/diff.h"
#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/compare/changes.h"
#include "core/present/tables/owner_tables.h"
#include "core/present/views/headlines.h"
#include "core/report/html_page.h"

namespace vramscope {
namespace {

Json curveOf(const Recording& recording, const Recording& earlierRun) {
    constexpr int kColumns = 4000;
    std::vector<Timestamp> edges;
    for (int i = 0; i <= kColumns; ++i)
        edges.push_back(static_cast<Timestamp>(static_cast<double>(recording.range.end) * i / kColumns));
    Json points = Json::array();
    std::int64_t peak = kUnknown;
    for (const TotalsExtent& column : sampleOtherRun(recording, edges, earlierRun)) {
        points.push_back({edges[points.size()], column.high.allocated});
        peak = std::max(peak, column.high.allocated);
    }
    return peak == kUnknown
               ? Json()
               : Json{{"label", "allocated in the earlier run"}, {"peak", peak}, {"points", points}};
}

} // namespace

void addComparison(Json& data, const Recording& recording, const Recording& earlierRun) {
    const Diff diff = diffOf(profileOf(earlierRun), profileOf(recording));
    data["changes"].push_back(
        sectionOf({.note = joined(outlineOf(diff), "\n")}, "Changes since " + titleOf(earlierRun)));
    Json& tables = data["tables"];
    std::ptrdiff_t place = 0;
    for (std::size_t subject = 0; subject < diff.changes.size(); ++subject) {
        const Table table = changeTable(diff, static_cast<Subject>(subject));
        if (!table.rows.empty())
            tables.insert(tables.begin() + place++,
                          sectionOf(table, "Changes by " + lowerCase(table.nameTitle), true));
    }
    if (diff.owners && !diff.owners->empty())
        tables.insert(tables.begin() + place,
                      sectionOf(ownerChangeTable(*diff.owners), "Changes by owner", true));
    if (!data["devices"].empty()) data["devices"][0]["earlier"] = curveOf(recording, earlierRun);
}

} // namespace vramscope
