#include "core/analysis/findings/oom.h"
#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "core/report/diagnosis.h"
#include "core/report/json_values.h"

namespace vramscope {
namespace {

Json siteOf(const Recording& recording, const Site& site) {
    Json json{{"file", nullptr}, {"line", nullptr}, {"function", nullptr}, {"name", site.label}};
    if (!site.frame) return json;
    const StackNode& frame = recording.stacks[site.frame];
    json["file"] = recording.text(frame.file);
    json["line"] = ifKnown(frame.line, frame.line > 0);
    const std::string_view function = recording.text(frame.function);
    json["function"] =
        isPythonFrame(recording.text(frame.file), frame.line) ? withoutClass(function) : function;
    return json;
}

Json findingOf(const Recording& recording, const Finding& finding) {
    constexpr std::array kKinds{"oom",        "leak",          "retries",         "reserved",
                                "held_frees", "data_wait",     "synchronisation", "launch_overhead",
                                "cpu_work",   "communication", "slow_steps",      "peak"};
    Json json{{"kind", kKinds[static_cast<std::size_t>(finding.kind)]},
              {"device", deviceLabel(finding.device)}};
    if (finding.cause) json["cause"] = causeName(*finding.cause);
    json["site"] = finding.site.label.empty() ? Json() : siteOf(recording, finding.site);
    for (const auto& [key, value] : finding.figures) json[key] = ifKnown(value);
    json["time_ns"] = ifKnown(finding.time, recording.metadata.hasTime);
    json["message"] = finding.message;
    json["details"] = finding.details;
    json["remedy"] = finding.remedy;
    json["alloc_conf"] = orNull(finding.allocConf);
    json["holders"] = Json::array();
    for (const Holder& holder : finding.holders)
        json["holders"].push_back({{"site", siteOf(recording, holder.site)},
                                   {"bytes", holder.bytes},
                                   {"blocks", ifKnown(holder.blocks)}});
    for (const Holder& category : finding.categories)
        json["categories"].push_back({{"name", category.site.label}, {"bytes", category.bytes}});
    return json;
}

Json predictionOf(const Recording& recording, const Prediction& prediction) {
    const DeviceMemory& memory = recording.memory.at(prediction.device);
    return {{"alloc_conf", prediction.scenario.settings.text},
            {"peak_reserved", prediction.peakReserved},
            {"ooms", prediction.failures.size()},
            {"alloc_retries", prediction.retries},
            {"ends_early", prediction.endsEarly},
            {"limit", orNull(prediction.limit)},
            {"estimate", prediction.isEstimate},
            {"recorded_peak_reserved", memory.peak.reserved},
            {"recorded_ooms", memory.ooms.size()},
            {"message", verdictOf(recording, prediction)},
            {"notes", prediction.notes}};
}

std::string finish(const Recording& recording, Json json) {
    json["warnings"] = warningsOf(recording);
    return dumpJson(json, 2) + "\n";
}

} // namespace

std::string diagnosisJson(const Recording& recording, const Diagnosis& diagnosis) {
    Json findings = Json::array();
    for (const Finding& finding : diagnosis.findings) findings.push_back(findingOf(recording, finding));
    return finish(recording, {{"findings", findings}, {"limits", diagnosis.limits}});
}

std::string predictionsJson(const Recording& recording, const std::vector<Prediction>& predictions) {
    Json devices = Json::object();
    for (const Prediction& prediction : predictions)
        devices[deviceLabel(prediction.device)] = predictionOf(recording, prediction);
    return finish(recording, {{"memory", devices}});
}

std::string adviceJson(const Recording& recording, const std::vector<Advice>& advice) {
    Json devices = Json::object();
    for (const Advice& device : advice) {
        Json& json = devices[deviceLabel(device.trials[0].device)] =
            predictionOf(recording, device.trials[0]);
        json["recommended"] = device.best ? Json(device.trials[*device.best].scenario.settings.text) : Json();
        for (const Prediction& trial : device.trials)
            json["trials"].push_back(predictionOf(recording, trial));
    }
    return finish(recording, {{"memory", devices}});
}

} // namespace vramscope
