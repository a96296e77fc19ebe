#include "core/report/diff_report.h"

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
    for (const Measure& measure : diff.measures) text += measure.describe() + "\n";
    for (std::size_t subject = 0; subject < diff.changes.size(); ++subject) {
        Table table = changeTable(diff, static_cast<Subject>(subject));
        table.rows.resize(std::min(topRows, table.rows.size()));
        text += tableText(table);
    }
    return text;
}

std::string diffJson(const Diff& diff, const std::vector<std::string>& regressions) {
    constexpr std::array kKeys{"sites", "modules", "operators", "kernels"};
    Json json;
    for (const Measure& measure : diff.measures)
        json[measure.key] = {{"before", ifKnown(measure.before)},
                             {"after", ifKnown(measure.after)},
                             {"percent", orNull(measure.growth())}};
    for (std::size_t subject = 0; subject < kKeys.size(); ++subject) {
        Json& rows = json[kKeys[subject]] = Json::array();
        for (const Change& change : diff.changes[subject])
            rows.push_back({{"name", change.name},
                            {"former_name", change.formerName.empty() ? Json() : Json(change.formerName)},
                            {"before", costOf(change.before)},
                            {"after", costOf(change.after)}});
    }
    json["regressions"] = regressions;
    json["warnings"] = diff.notes;
    return dumpJson(json, 2) + "\n";
}

} // namespace vramscope
