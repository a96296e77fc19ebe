#include "core/report/diff_report.h"

#include "core/present/compare/changes.h"
#include "core/present/tables/owner_tables.h"
#include "core/report/json_values.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

Json costOf(const Cost& cost) {
    return {{"at_peak_bytes", ifKnown(cost.atPeak)},
            {"allocated_bytes", ifKnown(cost.allocated)},
            {"device_ns", ifKnown(cost.gpu)},
            {"cpu_ns", ifKnown(cost.cpu)}};
}

Json rowOf(const Change& change) {
    const Site* site = std::get_if<Site>(&change.item);
    const Site* former = change.former ? std::get_if<Site>(&*change.former) : site;
    const auto fileOf = [](const Site* each) { return each->file.empty() ? Json() : Json(each->file); };
    Json row{
        {"name", itemLabel(change.item)},
        {"former_name", site != nullptr && former->line != site->line ? Json(itemLabel(*former)) : Json()},
        {"before", costOf(change.before)},
        {"after", costOf(change.after)}};
    if (site != nullptr) {
        row["file"] = fileOf(site);
        row["former_file"] = former->file != site->file ? fileOf(former) : Json();
    }
    return row;
}

} // namespace

std::string diffText(const Diff& diff, std::size_t topRows) {
    std::string text;
    for (const Measure& measure : diff.measures) text += describe(measure) + "\n";
    for (std::size_t subject = 0; subject < diff.changes.size(); ++subject) {
        Table table = changeTable(diff, static_cast<Subject>(subject));
        table.rows.resize(std::min(topRows, table.rows.size()));
        text += tableText(table);
    }
    if (diff.owners) {
        Table table = ownerChangeTable(*diff.owners);
        table.rows.resize(std::min(topRows, table.rows.size()));
        text += tableText(table);
    }
    return text;
}

std::string diffJson(const Diff& diff, const std::vector<Regression>& regressions,
                     const std::vector<std::string>& warnings) {
    constexpr std::array kKeys{"sites", "modules", "operators", "kernels"};
    constexpr std::array kMeasureKeys{"peak_allocated", "peak_reserved", "step_ns"};
    Json json;
    for (const Measure& measure : diff.measures)
        json[kMeasureKeys[measure.kind]] = {{"before", ifKnown(measure.before)},
                                            {"after", ifKnown(measure.after)},
                                            {"percent", orNull(measure.growth())}};
    for (std::size_t subject = 0; subject < kKeys.size(); ++subject) {
        Json& rows = json[kKeys[subject]] = Json::array();
        for (const Change& change : diff.changes[subject]) rows.push_back(rowOf(change));
    }
    json["owners"] = diff.owners ? Json::array() : Json();
    for (const OwnerChange& change : diff.owners.value_or(std::vector<OwnerChange>()))
        json["owners"].push_back({{"path", change.path()},
                                  {"kind", keyOf(change.key.kind)},
                                  {"device", spaceKey(change.key.space)},
                                  {"before", change.before.bytes},
                                  {"after", change.after.bytes}});
    json["regressions"] = Json::array();
    for (const Regression& regression : regressions)
        json["regressions"].push_back(describe(regression, diff));
    json["warnings"] = warnings;
    return dumpJson(json, 2) + "\n";
}

} // namespace vramscope
