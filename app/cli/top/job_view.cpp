#include "app/cli/top/job_view.h"

#include <fmt/core.h>

#include "app/cli/top/curves.h"
#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/base/text.h"
#include "core/present/tables/tables.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "core/present/words/notices.h"
#include "core/present/words/why_missing.h"
#include "core/report/owner_lines.h"
#include "core/report/text_grid.h"

namespace vramscope::cli::top {
namespace {

constexpr std::size_t kAllRows = 200;
constexpr const char* kWorking = "Working on it…";

void addWrapped(Lines& lines, const std::string& text, std::size_t columns, Style style = Style::Plain) {
    for (std::string& part : wrapped(printable(text), columns, "  "))
        lines.push_back({std::move(part), style});
}

void append(Lines& lines, Lines more, std::size_t rows) {
    if (more.size() > rows && rows > 0 && !more[rows].text.empty()) more[rows - 1].text += " …";
    more.resize(rows);
    std::ranges::move(more, std::back_inserter(lines));
}

std::string paceLine(const Recording& recording, std::optional<MemorySpace> space) {
    std::vector<std::string> parts{formatCount(stepsDoneAt(recording), "step")};
    for (const Headline& headline : headlinesOf(recording, space, true)) {
        if (headline.isRoutine || headline.isAlarming) parts.push_back(headline.label + " " + headline.value);
    }
    return joined(parts, " · ");
}

Lines findingLines(const Answers& answers, std::size_t columns, bool isWhole) {
    if (!answers.recording) return {{kWorking, Style::Faint}};
    const Verdicts& verdicts = answers.verdicts;
    Lines lines;
    if (verdicts.foundNoTrouble()) addWrapped(lines, verdicts.allClear, columns);
    for (const Verdict& verdict : verdicts.findings) {
        const bool isTrouble = verdict.weight != Verdict::Weight::Information;
        if (!isWhole && !isTrouble && !verdicts.foundNoTrouble()) continue;
        const bool lacksOwner = verdict.kind == "leak" && !verdict.owner && answers.recording->isLive;
        addWrapped(lines,
                   fmt::format("{}{}: {}{}", isTrouble ? "! " : "", verdict.heading(), verdict.message,
                               lacksOwner ? " Press c to look for its owner now." : ""),
                   columns, isTrouble ? Style::Alarm : Style::Plain);
        if (!isWhole) continue;
        for (const std::string& detail : verdict.details) addWrapped(lines, detail, columns);
        if (!verdict.remedy.empty()) addWrapped(lines, "Try: " + verdict.remedy, columns, Style::Heading);
        lines.emplace_back();
    }
    if (!isWhole) return lines;
    for (const auto& notes : {verdicts.limits, warningsOf(*answers.recording)}) {
        for (const std::string& note : notes) addWrapped(lines, "Note: " + note, columns, Style::Faint);
    }
    return lines;
}

/// With its heading.
Lines ownerLines(const Answers& answers, std::optional<MemorySpace> space, Size size) {
    Lines lines{{"OWNERS", Style::Heading}};
    if (!answers.recording) return lines;
    const Recording& recording = *answers.recording;
    const CensusId census = space ? leadingCensus(recording, *space) : CensusId();
    if (!census || !space) {
        addWrapped(lines, whyMissing(recording, Lack::Census), size.columns, Style::Faint);
        return lines;
    }
    lines[0].text += fmt::format(" on {}, {} ago", spaceLabel(recording, *space),
                                 formatDuration(recording.range.end - recording.censuses[census].time));
    const OwnerLines owners(recording, census, answers.verdicts);
    if (std::ranges::count(owners.spaces(), *space) == 0 || size.rows < 2) return lines;
    for (std::string& text : owners.lines(*space, size.rows - 1, size.columns))
        lines.push_back({std::move(text)});
    return lines;
}

/// Each row's name, and the figure that ranks it.
std::vector<std::string> briefTable(const Table& table, const std::string& title, Size size) {
    constexpr std::size_t kFigure = 10;
    const std::size_t room = std::max(size.columns, kFigure + 4) - kFigure;
    if (table.rows.empty()) {
        std::vector<std::string> lines = wrapped(printable(table.whyEmpty), room + kFigure, "");
        lines.insert(lines.begin(), title);
        return lines;
    }
    const Table::Heading& heading = table.headings[table.rankedBy];
    std::vector<std::string> lines{fmt::format("{:<{}}{:>{}}", title, room, heading.title, kFigure)};
    for (std::size_t row = 0; row < table.rows.size() && lines.size() < size.rows; ++row)
        lines.push_back(fmt::format(
            "{:<{}}{:>{}}", withoutMiddle(printable(table.names[table.rows[row].name].shown), room), room,
            formatValue(table.rows[row].values[table.rankedBy], heading.unit), kFigure));
    return lines;
}

Lines tablesSideBySide(const Answers& answers, Size size) {
    const Size half{(size.columns - 3) / 2, size.rows};
    const char* scope = answers.recording && answers.recording->isSampled() ? " (sampled)" : "";
    auto left = briefTable(answers.operators, std::string("OPERATORS") + scope, half);
    auto right = briefTable(answers.kernels,
                            std::string("KERNELS") + (answers.kernels.rows.empty() ? "" : scope), half);
    left.resize(size.rows);
    right.resize(size.rows);
    Lines lines;
    for (std::size_t row = 0; row < size.rows; ++row)
        lines.push_back({fmt::format("{:<{}}   {}", left[row], half.columns, right[row]),
                         row == 0 ? Style::Heading : Style::Plain});
    return lines;
}

/// As many of its columns as leave room for the names.
Lines wholeTable(const Table& table, std::size_t columns) {
    constexpr std::size_t kFigure = 12, kLeastName = 30;
    Lines lines;
    if (table.rows.empty()) addWrapped(lines, table.whyEmpty.empty() ? kWorking : table.whyEmpty, columns);
    if (table.rows.empty()) return lines;
    std::vector<std::size_t> shown{static_cast<std::size_t>(table.rankedBy)};
    for (std::size_t column = 0;
         column < table.headings.size() && kLeastName + kFigure * (shown.size() + 1) <= columns; ++column) {
        if (column != shown[0] && table.knows(column) && !table.headings[column].isMinor)
            shown.push_back(column);
    }
    const std::size_t room = std::max(columns, kFigure * shown.size() + 4) - kFigure * shown.size();
    lines.push_back({fmt::format("{:<{}}", table.nameTitle, room), Style::Heading});
    for (const std::size_t column : shown)
        lines[0].text += fmt::format("{:>{}}", table.headings[column].title, kFigure);
    for (const Table::Row& row : table.rows) {
        Line& line = lines.emplace_back(
            Line{fmt::format("{:<{}}", withoutMiddle(printable(table.names[row.name].shown), room), room)});
        for (const std::size_t column : shown)
            line.text +=
                fmt::format("{:>{}}", formatValue(row.values[column], table.headings[column].unit), kFigure);
    }
    return lines;
}

Lines overview(const Recording& recording, const Answers& answers, std::optional<MemorySpace> space,
               Size size) {
    // In a terminal that is too low for all, the findings and the owners stay.
    constexpr std::size_t kRowsForAll = 16, kMostPlotRows = 12;
    const bool hasRoom = size.rows >= kRowsForAll;
    const std::size_t plot = hasRoom ? std::min(kMostPlotRows, size.rows / 4) : 0,
                      tables = hasRoom ? size.rows / 4 : 0;
    const std::size_t rest = size.rows - plot - tables;
    Lines findings = findingLines(answers, size.columns - 2, false);
    findings.insert(findings.begin(), {"FINDINGS", Style::Heading});
    const std::size_t findingRows = std::min(findings.size(), (rest + 1) / 2);
    Lines lines;
    append(lines, space ? curveLines(recording, *space, {size.columns, plot}) : Lines(), plot);
    append(lines, std::move(findings), findingRows);
    append(lines, ownerLines(answers, space, {size.columns, rest - findingRows}), rest - findingRows);
    append(lines, tablesSideBySide(answers, {size.columns, tables}), tables);
    return lines;
}

} // namespace

Answers answersOn(RecordingPtr recording) {
    // The tables keep to the latest calls, so that they show the job as it is now, and stay quick.
    constexpr std::size_t kLatestCalls = 300'000;
    const std::size_t calls = recording->slices.size();
    const Scope scope{
        {calls > kLatestCalls ? recording->slices[calls - kLatestCalls].start : 0, recording->range.end},
        mainSpace(*recording)};
    const auto table = [&](TableKind kind) {
        return makeTable(*recording, kind, Grouping::ByName, scope, {.limit = kAllRows});
    };
    Answers answers{nullptr, verdictsOn(*recording), table(TableKind::Operators), table(TableKind::Kernels)};
    answers.recording = std::move(recording);
    return answers;
}

void JobView::showNextSpace(const Recording& recording) {
    const auto current = space ? space : mainSpace(recording);
    if (!current) return;
    const auto next = recording.memory.upper_bound(*current);
    space = (next != recording.memory.end() ? next : recording.memory.begin())->first;
}

Lines JobView::lines(const Recording& recording, const Answers& answers, Size size) {
    constexpr Size kSmallest{30, 8};
    if (size.columns < kSmallest.columns || size.rows < kSmallest.rows) return {{"Too small. q quits."}};
    const auto shown = space && recording.memory.contains(*space) ? space : mainSpace(recording);
    std::string status = fmt::format(" {} · {}", state, formatDuration(recording.range.duration()));
    if (const auto budget = recording.metadata.budgetPercent())
        status += fmt::format(" · budget {:g}%", *budget);
    const std::size_t room = std::max(size.columns, widthOf(status) + 6) - widthOf(status) - 2;
    Lines lines{
        {fmt::format(" {:<{}}{}", shortened(printable(titleOf(recording)), room), room, status), Style::Bar},
        {paceLine(recording, shown)},
        {shown ? curvesLegend(recording, *shown) : whyMissing(recording, Lack::Memory)}};
    Lines foot;
    if (!message.empty()) addWrapped(foot, message, size.columns, Style::Heading);
    foot.resize(std::min<std::size_t>(foot.size(), 3));
    const std::string keys =
        page == Page::Overview
            ? " f findings  o owners  p ops  k kernels  c census  d device  s save  q quit"
            : " Esc back  Up, Down scroll  f o p k pages  c census  d device  s save  q quit";
    foot.push_back({keys.size() <= size.columns ? keys : " f o p k c d s Esc  q quit", Style::Bar});
    const Size body{size.columns, size.rows - lines.size() - foot.size()};
    Lines content =
        page == Page::Overview   ? overview(recording, answers, shown, body)
        : page == Page::Findings ? findingLines(answers, size.columns - 2, true)
        : page == Page::Owners
            ? ownerLines(answers, shown, {size.columns, kAllRows})
            : wholeTable(page == Page::Operators ? answers.operators : answers.kernels, size.columns);
    scrolled = std::min(scrolled, content.size() - std::min(content.size(), body.rows));
    content.erase(content.begin(), content.begin() + static_cast<std::ptrdiff_t>(scrolled));
    append(lines, std::move(content), body.rows);
    lines.insert(lines.end(), foot.begin(), foot.end());
    return lines;
}

} // namespace vramscope::cli::top
