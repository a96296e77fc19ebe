#include "core/analysis/memory/segment_map.h"
#include "core/analysis/source_lines.h"
#include "core/analysis/tables.h"
#include "core/base/text.h"
#include "core/report/diagnosis.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

std::string indented(const std::string& line) {
    return "   " + printable(line) + "\n";
}

std::string titleOf(const Prediction& prediction) {
    const auto& capacity = prediction.scenario.capacity;
    return deviceLabel(prediction.device) + " with " +
           printable(settingsLabel(prediction.scenario.settings)) +
           (capacity ? " and a capacity of " + formatBytes(*capacity) : "");
}

} // namespace

std::string diagnosisText(const Recording& recording, const Diagnosis& diagnosis,
                          const std::string& sourceFolder) {
    std::vector<std::string> parts;
    for (const Finding& finding : diagnosis.findings) {
        std::string text =
            std::to_string(parts.size() + 1) + ". " + finding.title + "\n" + indented(finding.message);
        if (finding.site.frame) {
            const StackNode& frame = recording.stacks[finding.site.frame];
            const std::string line = sourceLineOf(recording, frame, sourceFolder);
            if (!line.empty())
                text += indented(std::string(recording.text(frame.file)) + ":" + std::to_string(frame.line) +
                                 ":  " + line);
        }
        for (const std::string& detail : finding.details) text += indented(detail);
        parts.push_back(text + indented("Remedy: " + finding.remedy));
    }
    if (diagnosis.foundNoTrouble()) parts.push_back(diagnosis.allClear() + "\n");
    for (const std::string& limit : diagnosis.limits) parts.push_back(limit + "\n");
    return joined(parts, "\n");
}

std::string predictionsText(const Recording& recording, const std::vector<Prediction>& predictions) {
    std::vector<std::string> parts;
    for (const Prediction& prediction : predictions) {
        std::string& text =
            parts.emplace_back(titleOf(prediction) + "\n" + indented(verdictOf(recording, prediction)));
        if (prediction.retries > 0)
            text += indented("The allocator would retry " + formatCount(prediction.retries, "time") + ".");
        for (const std::string& note : prediction.notes) text += indented(note);
    }
    return joined(parts, "\n");
}

std::string adviceText(const Recording& recording, const std::vector<Advice>& advice) {
    std::vector<std::string> parts;
    for (const Advice& device : advice) {
        std::string& text = parts.emplace_back(deviceLabel(device.trials[0].device) + "\n" +
                                               tableText(trialsTable(device.trials)) + "\n");
        text += conclusionOf(recording, device) + "\n";
        for (const std::string& note : device.trials[device.best.value_or(0)].notes) text += note + "\n";
    }
    return joined(parts, "\n");
}

} // namespace vramscope
