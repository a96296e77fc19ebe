#include "core/present/compare/changes.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/site_names.h"

namespace vramscope {
namespace {

Unit unitOf(const Measure& measure) {
    return measure.kind == Measure::StepTime ? Unit::Time : Unit::Bytes;
}

SiteNames siteNamesOf(const Diff& diff, Subject subject) {
    SiteNames sites;
    for (const Change& change : diff.changes[static_cast<std::size_t>(subject)]) {
        if (const Site* site = std::get_if<Site>(&change.item)) sites.add(*site);
    }
    return sites;
}

std::string distinctLabel(const Item& item, const SiteNames& sites) {
    const Site* site = std::get_if<Site>(&item);
    return site != nullptr ? sites.of(*site) : itemLabel(item);
}

} // namespace

std::string itemLabel(const Item& item) {
    const Site* site = std::get_if<Site>(&item);
    return site != nullptr ? siteLabel(*site) : std::get<std::string>(item);
}

std::string describe(const Measure& measure) {
    constexpr std::array kLabels{"Peak allocated", "Peak reserved", "Step time"};
    std::string text =
        fmt::format("{}: {} → {}", kLabels[measure.kind], formatValue(measure.before, unitOf(measure)),
                    formatValue(measure.after, unitOf(measure)));
    if (const auto growth = measure.growth())
        text += fmt::format(" ({:+.1f} %)", std::round(*growth * 10) / 10);
    return text;
}

std::string describe(const Regression& regression, const Diff& diff) {
    constexpr std::array kNouns{"site", "module", "operator", "kernel"};
    std::vector<std::string> parts;
    if (regression.dataWait)
        parts.push_back(fmt::format("waiting for data (+{})", formatDuration(*regression.dataWait)));
    if (regression.outsideOperators)
        parts.push_back(
            fmt::format("code outside operators (+{})", formatDuration(*regression.outsideOperators)));
    const SiteNames sites = siteNamesOf(diff, Subject::Sites);
    for (const Regression::Culprit& culprit : regression.culprits)
        parts.push_back(fmt::format("{} {} (+{})", kNouns[static_cast<std::size_t>(culprit.subject)],
                                    distinctLabel(culprit.item, sites),
                                    formatValue(culprit.growth, unitOf(regression.measure))));
    return describe(regression.measure) + "." +
           (parts.empty() ? "" : " What grew most: " + joined(parts, ", ") + ".");
}

std::vector<std::string> notesOf(const Diff& diff) {
    constexpr std::array kCaveats{
        "Modules are not compared, since the runs name them differently. A trace numbers them by class.",
        "A trace leaves out the CPU tensors that were made before the profiler started.",
        "One run's memory is on the CPU and the other's on a GPU.",
        "Neither run has steps, so the figures are totals.",
        "One run has no steps, so its totals stand against the other's figures for one step.",
        "The edits to one function span so many lines that not every pairing was tried. Some of its lines "
        "may stand against the wrong ones."};
    std::vector<std::string> notes;
    for (const Diff::Caveat caveat : diff.caveats)
        notes.emplace_back(kCaveats[static_cast<std::size_t>(caveat)]);
    return notes;
}

std::vector<std::string> outlineOf(const Diff& diff) {
    std::vector<std::string> lines;
    for (const Measure& measure : diff.measures) {
        if (measure.isKnown()) lines.push_back(describe(measure));
    }
    for (std::string& note : notesOf(diff)) lines.push_back(std::move(note));
    return lines;
}

Table changeTable(const Diff& diff, Subject subject) {
    constexpr std::array kTitles{"Call site", "Module", "Operator", "Kernel"};
    Table table{kTitles[static_cast<std::size_t>(subject)],
                {{"At the peak", Unit::BytesChange, "The change in what it holds at the peak.", false},
                 {"Allocated", Unit::BytesChange, "The change in what it allocates in a step.", false},
                 {"GPU", Unit::TimeChange, "The change in its own GPU time in a step.", false},
                 {"CPU", Unit::TimeChange, "The change in its own CPU time in a step.", false}}};
    table.whyEmpty = "Nothing changed here, or one of the runs does not have these.";
    const SiteNames sites = siteNamesOf(diff, subject);
    for (const Change& change : diff.changes[static_cast<std::size_t>(subject)]) {
        Table::Values values{};
        for (std::size_t i = 0; i < kCostFigures.size(); ++i)
            values[i] = change.growthOf(kCostFigures[i]).value_or(kUnknownChange);
        if (std::all_of(values.begin(), values.end(),
                        [](std::int64_t value) { return value == 0 || value == kUnknownChange; }))
            continue;
        const std::string name = distinctLabel(change.item, sites);
        table.add({name, change.former ? name + ", which was " + fullSiteLabel(std::get<Site>(*change.former))
                                       : name},
                  values);
    }
    table.matchingRows = table.rows.size();
    return table;
}

} // namespace vramscope
