#include "core/analysis/memory/segment_map.h"
#include "core/analysis/query/source_lines.h"
#include "core/base/text.h"
#include "core/present/allocator/replays.h"
#include "core/present/tables/tables.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "core/report/diagnosis.h"
#include "core/report/inspection.h"
#include "core/report/text_grid.h"
#include "core/report/threads.h"

namespace vramscope {
namespace {

std::string indented(const std::string& line) {
    return "   " + printable(line) + "\n";
}

std::string titleOf(const Recording& recording, const Prediction& prediction) {
    const auto& capacity = prediction.scenario.capacity;
    return spaceLabel(recording, prediction.space) + " with " +
           printable(settingsLabel(prediction.scenario.settings)) +
           (capacity ? " and a capacity of " + formatBytes(*capacity) : "");
}

} // namespace

std::string findingText(const Recording& recording, const Verdict& finding, const std::string& sourceFolder) {
    std::string text = finding.heading() + "\n" + indented(finding.message);
    if (finding.site && (finding.site->frame || finding.site->kind == Site::Kind::Python)) {
        const Site site = finding.site->frame ? siteOfFrame(recording, recording.stacks[finding.site->frame])
                                              : *finding.site;
        if (const std::string line = sourceLineOf(site.file, site.line, site.function, sourceFolder);
            !line.empty())
            text += indented(site.file + ":" + std::to_string(site.line) + ":  " + line);
    }
    for (const std::string& detail : finding.details) text += indented(detail);
    return text + indented("Remedy: " + finding.remedy);
}

std::string diagnosisText(const Recording& recording, const Verdicts& diagnosis,
                          const std::string& sourceFolder) {
    constexpr std::size_t kColumns = 140;
    std::vector<std::string> parts;
    for (const Verdict& finding : diagnosis.findings)
        parts.push_back(std::to_string(parts.size() + 1) + ". " +
                        findingText(recording, finding, sourceFolder));
    if (std::ranges::any_of(diagnosis.findings, [](const Verdict& each) { return each.ranks.has_value(); }) &&
        !recording.threads.empty()) {
        const std::vector<ThreadView> threads = threadsAt(recording, leadingDump(recording));
        parts.push_back(joined(threadLines(groupThreads({{std::nullopt, &threads}}), kColumns), "\n") + "\n");
    }
    if (diagnosis.foundNoTrouble()) parts.push_back(diagnosis.allClear + "\n");
    for (const std::string& limit : diagnosis.limits) parts.push_back(limit + "\n");
    if (const std::string owners = ownersText(recording, diagnosis); !owners.empty()) parts.push_back(owners);
    return joined(parts, "\n");
}

std::string predictionsText(const Recording& recording, const std::vector<Prediction>& predictions) {
    std::vector<std::string> parts;
    for (const Prediction& prediction : predictions) {
        std::string& text = parts.emplace_back(titleOf(recording, prediction) + "\n" +
                                               indented(outcomeOf(recording, prediction)));
        if (prediction.retries > 0)
            text += indented("The allocator would retry " + formatCount(prediction.retries, "time") + ".");
        for (const std::string& note : notesOf(recording, prediction)) text += indented(note);
    }
    return joined(parts, "\n");
}

std::string adviceText(const Recording& recording, const std::vector<Advice>& advice) {
    std::vector<std::string> parts;
    for (const Advice& space : advice) {
        std::string& text = parts.emplace_back(spaceLabel(recording, space.trials[0].space) + "\n" +
                                               tableText(trialsTable(space.trials)) + "\n");
        text += conclusionOf(recording, space) + "\n";
        for (const std::string& note : notesOf(recording, space.trials[space.best.value_or(0)]))
            text += note + "\n";
    }
    return joined(parts, "\n");
}

} // namespace vramscope
