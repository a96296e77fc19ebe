#include "core/analysis/query/overview.h"
#include "core/present/allocator/replays.h"
#include "core/present/words/notices.h"
#include "core/report/diagnosis.h"
#include "core/report/finding_json.h"
#include "core/report/json_values.h"
#include "core/report/owners_json.h"
#include "core/report/threads.h"

namespace vramscope {
namespace {

Json predictionOf(const Recording& recording, const Prediction& prediction) {
    const SpaceMemory& memory = recording.memory.at(prediction.space);
    return {{"alloc_conf", prediction.scenario.settings.text},
            {"peak_reserved", prediction.peakReserved},
            {"ooms", prediction.failures.size()},
            {"alloc_retries", prediction.retries},
            {"ends_early", prediction.endsEarly},
            {"limit", orNull(prediction.limit)},
            {"estimate", prediction.isEstimate()},
            {"recorded_peak_reserved", memory.peak.reserved},
            {"recorded_ooms", memory.ooms.size()},
            {"message", outcomeOf(recording, prediction)},
            {"notes", notesOf(recording, prediction)}};
}

std::string finish(const Recording& recording, Json json) {
    json["warnings"] = warningsOf(recording);
    return dumpJson(json, 2) + "\n";
}

} // namespace

Json diagnosisData(const Recording& recording, const Verdicts& diagnosis) {
    Json json{{"findings", Json::array()},
              {"examined", diagnosis.examined},
              {"limits", diagnosis.limits},
              {"warnings", warningsOf(recording)}};
    json.update(ownersJson(recording));
    if (!recording.threads.empty()) json["threads"] = threadsJson(recording);
    // They come last, because an object copies all its values when it grows.
    Json& findings = json["findings"];
    for (const Verdict* finding : diagnosis.withRepeats())
        findings.push_back(findingJson(recording, *finding));
    return json;
}

void addDiagnosis(Json& all, Json own, const Json& origin) {
    for (auto& [key, rows] : own.items()) {
        Json& merged = all.emplace(key, Json::array()).first.value();
        for (Json& row : rows) {
            if (row.is_object()) row.update(origin);
            if (row.is_object() || std::find(merged.begin(), merged.end(), row) == merged.end())
                merged.push_back(std::move(row));
        }
    }
}

void replaceHangs(Json& all, const std::vector<Verdict>& hangs) {
    Json findings = Json::array();
    for (const Verdict& hang : hangs) {
        findings.push_back(findingJson(Recording(), hang));
        findings.back().update(
            {{"rank", hang.ranks && !hang.ranks->empty() ? Json(hang.ranks->front()) : Json()},
             {"time_ns", nullptr}});
    }
    for (Json& finding : all["findings"]) {
        if (finding["kind"] != "hang") findings.push_back(std::move(finding));
    }
    all["findings"] = std::move(findings);
}

void sortOwners(Json& all) {
    if (all.contains("owners"))
        std::stable_sort(all["owners"].begin(), all["owners"].end(),
                         [](const Json& a, const Json& b) { return a["bytes"] > b["bytes"]; });
}

std::string diagnosisJson(const Recording& recording, const Verdicts& diagnosis) {
    return dumpJson(diagnosisData(recording, diagnosis), 2) + "\n";
}

std::string predictionsJson(const Recording& recording, const std::vector<Prediction>& predictions) {
    Json devices = Json::object();
    for (const Prediction& prediction : predictions)
        devices[spaceKey(prediction.space)] = predictionOf(recording, prediction);
    return finish(recording, {{"memory", devices}});
}

std::string adviceJson(const Recording& recording, const std::vector<Advice>& advice) {
    Json devices = Json::object();
    for (const Advice& space : advice) {
        Json& json = devices[spaceKey(space.trials[0].space)] = predictionOf(recording, space.trials[0]);
        json["recommended"] = space.best ? Json(space.trials[*space.best].scenario.settings.text) : Json();
        for (const Prediction& trial : space.trials) json["trials"].push_back(predictionOf(recording, trial));
    }
    return finish(recording, {{"memory", devices}});
}

} // namespace vramscope
