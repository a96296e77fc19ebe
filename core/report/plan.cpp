#include "core/report/plan.h"

#include <fmt/core.h>

#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/plan/plans.h"
#include "core/present/words/labels.h"
#include "core/present/words/notices.h"
#include "core/report/html_page.h"
#include "core/report/json_values.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

/// 0 if not even 1 surely fits.
std::int64_t largestSizeIn(const PlanAnswer& answer, plan::Axis axis) {
    return answer.outcome.fits == true ? answer.outcome.sizes.on(axis) : 0;
}

Json totalsJson(const std::vector<plan::Level>& levels, std::int64_t plan::Level::*total) {
    Json list = Json::array();
    for (const plan::Level& level : levels) list.push_back(level.*total);
    return list;
}

Json curveJson(const plan::Planner& planner, const plan::Outcome& outcome) {
    const bool hasCache = !planner.space().isHost();
    return {{"time_ns", planner.recording().metadata.hasTime ? Json(outcome.times) : Json()},
            {"allocated", totalsJson(outcome.curve, &plan::Level::allocated)},
            {"reserved", hasCache ? totalsJson(outcome.curve, &plan::Level::reserved) : Json()},
            {"recorded_allocated", totalsJson(outcome.recorded, &plan::Level::allocated)},
            {"recorded_reserved", hasCache ? totalsJson(outcome.recorded, &plan::Level::reserved) : Json()}};
}

Json outcomeJson(const plan::Planner& planner, const plan::Outcome& outcome) {
    return {
        {"change", changesLabel(outcome)},
        {"peak_allocated", outcome.peak.allocated},
        {"peak_reserved", ifKnown(outcome.peak.reserved, !planner.space().isHost())},
        {"fits", orNull(outcome.fits)},
        {"estimate", outcome.isEstimate()},
        {"error", outcome.isLowerBound() ? Json() : Json(outcome.error)},
        {"limit", orNull(outcome.limit)},
        {"batch", ifKnown(outcome.sizes.batch, outcome.sizes.batch > 0 && outcome.changes.batchParts == 1)},
        {"sequence", ifKnown(outcome.sizes.sequence, outcome.sizes.sequence > 0)},
        {"checkpointed", outcome.checkpointed},
        {"extra_time", orNull(outcome.extraTime)},
        {"notes", notesOn(planner, outcome)}};
}

Json optionsJson(const plan::Planner& planner, const plan::Options& options,
                 const std::vector<plan::Outcome>& outcomes) {
    Json list = Json::array();
    for (const plan::Outcome& outcome : outcomes) {
        list.emplace_back(outcomeJson(planner, outcome))
            .update({{"saved_bytes", savedBy(options, outcome)},
                     {"batch_parts", outcome.changes.batchParts},
                     {"flags", outcome.changes.batchParts == 1
                                   ? Json(flagsOf(outcome.changes, planner.resizer().sizes()))
                                   : Json()}});
    }
    return list;
}

/// The outcome's own, and what only its options add.
std::vector<std::string> allNotesOn(const plan::Planner& planner, plan::Outcome outcome,
                                    const std::optional<plan::Options>& options) {
    for (const plan::Outcome& option : options ? options->ranked : std::vector<plan::Outcome>()) {
        for (const plan::Note note : option.notes) {
            if (!outcome.has(note)) outcome.notes.push_back(note);
        }
    }
    return notesOn(planner, outcome);
}

} // namespace

std::string planText(const std::vector<PlanAnswer>& answers) {
    std::vector<std::string> parts;
    for (const PlanAnswer& answer : answers) {
        const plan::Planner& planner = *answer.planner;
        std::string& text = parts.emplace_back();
        if (answer.maximised) {
            const char* noun = answer.maximised == plan::Axis::Batch ? "batch" : "sequence";
            const std::int64_t size = largestSizeIn(answer, *answer.maximised);
            text = size > 0
                       ? fmt::format("The largest {} that surely fits is {}.\n\n", noun, formatCount(size))
                       : fmt::format("No {} is sure to fit.\n\n", noun);
        }
        text += printable(spaceLabel(planner.recording(), planner.space()) + " with " +
                          changesLabel(answer.outcome)) +
                "\n";
        for (const std::string& line : linesOn(planner, answer.outcome)) text += "   " + line + "\n";
        if (answer.options) {
            const Table table = optionsTable(*answer.options, planner.space().isHost());
            text += table.rows.empty() ? "\n" + table.whyEmpty + "\n" : tableText(table);
        }
        const std::vector<std::string> notes = allNotesOn(planner, answer.outcome, answer.options);
        if (!notes.empty()) text += "\n" + joined(notes, "\n") + "\n";
    }
    return joined(parts, "\n");
}

std::string planJson(const std::vector<PlanAnswer>& answers) {
    Json memory = Json::object();
    for (const PlanAnswer& answer : answers) {
        const plan::Planner& planner = *answer.planner;
        Json& json = memory[spaceKey(planner.space())] = outcomeJson(planner, answer.outcome);
        json["recorded_peak_allocated"] = ifKnown(planner.memory().peak.allocated);
        json["recorded_peak_reserved"] = ifKnown(planner.memory().peak.reserved);
        if (answer.maximised)
            json[answer.maximised == plan::Axis::Batch ? "max_batch" : "max_sequence"] =
                largestSizeIn(answer, *answer.maximised);
        if (answer.options) {
            json["options"] = optionsJson(planner, *answer.options, answer.options->ranked);
            json["not_enough"] = optionsJson(planner, *answer.options, answer.options->notEnough);
        }
        json["curve"] = curveJson(planner, answer.outcome);
    }
    return dumpJson({{"memory", memory}, {"warnings", warningsOf(answers.at(0).planner->recording())}}, 2) +
           "\n";
}

Json planForPage(const Recording& recording, const WhatIf* whatIf) {
    const auto space = mainSpace(recording);
    if (!space || plan::lackOfPlan(recording, space)) return {};
    try {
        const plan::Planner planner(std::array{plan::Run{&recording}}, *space, plan::Planner::Known{whatIf});
        const plan::Options options = optionsFor(planner, {});
        const Table table = optionsTable(options, space->isHost());
        if (table.rows.empty()) return {};
        Json section = sectionOf(table, "Plan", true);
        std::vector<std::string> notes = allNotesOn(planner, options.unchanged, options);
        if (!table.note.empty()) notes.insert(notes.begin(), table.note);
        section["note"] = joined(notes, " ");
        Json curves = Json::array();
        for (const auto* list : {&options.ranked, &options.notEnough}) {
            for (const plan::Outcome& outcome : *list)
                curves.emplace_back(curveJson(planner, outcome))
                    .update({{"label", table.names[curves.size() - 1].shown},
                             {"text", joined(linesOn(planner, outcome), " ")}});
        }
        return {{"table", section}, {"curves", curves}, {"limit", orNull(options.unchanged.limit)}};
    } catch (const plan::Refusal&) {
        return {};
    } catch (const Error&) { // The job's cap needs the device's size.
        return {};
    }
}

} // namespace vramscope
