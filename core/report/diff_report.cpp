#include "core/report/diff_report.h"

#include "core/present/compare/changes.h"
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

} // namespace

std::string diffText(const Diff& diff, std::size_t topRows) {
    std::string text;
    for (const Measure& measure : diff.measures) text += describe(measure) + "\n";
    for (std::size_t subject = 0; subject < diff.changes.size(); ++subject) {
        Table table = changeTable(diff, static_cast<Subject>(subject));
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
        for (const Change& change : diff.changes[subject])
            rows.push_back({{"name", itemLabel(change.item)},
                            {"former_name", change.former ? Json(itemLabel(*change.former)) : Json()},
                            {"before", costOf(change.before)},
                            {"after", costOf(change.after)}});
    }
    json["regressions"] = Json::array();
    for (const Regression& regression : regressions) json["regressions"].push_back(describe(regression));
    json["warnings"] = warnings;
    return dumpJson(json, 2) + "\n";
}

} // namespace vramscope
