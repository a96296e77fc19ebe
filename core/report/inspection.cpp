#include "core/report/inspection.h"

#include <fmt/core.h>

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/stages.h"
#include "core/base/text.h"
#include "core/present/findings/hang.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "core/present/words/owners.h"
#include "core/present/words/pace.h"
#include "core/present/words/why_missing.h"
#include "core/report/diagnosis.h"
#include "core/report/finding_json.h"
#include "core/report/owner_lines.h"
#include "core/report/text_grid.h"
#include "core/report/threads.h"

namespace vramscope {
namespace {

using Lines = std::vector<std::string>;

void append(Lines& lines, const Lines& more) {
    lines.insert(lines.end(), more.begin(), more.end());
}

std::string headingOf(const Inspection& shown, std::size_t columns, bool hangs) {
    const Recording& recording = *shown.recording;
    std::string span = " · " + formatDuration(recording.range.duration());
    if (const std::string pace = describePace(recording); !pace.empty()) span += ", " + pace;
    const bool isAtWork =
        shown.standing && shown.standing->leadingThread() != nullptr &&
        (shown.standing->working || shown.standing->leadingThread()->wait == ThreadWait::Running);
    if (hangs) {
        span += ", stuck";
    } else if (recording.metadata.notices.contains(notice::kEmpty)) {
        span += isAtWork ? ", no operator began" : ", idle";
    }
    return withoutMiddle(printable(titleOf(recording)), columns - std::min(columns, widthOf(span))) + span;
}

/// An account for each space, and under it as many owners as fit in what the accounts leave of `room`.
Lines memoryLines(const Recording& recording, const Verdicts& verdicts, std::size_t columns,
                  std::size_t room) {
    const CensusId census = leadingCensus(recording, mainSpace(recording).value_or(kCpu));
    if (!census) return wrapped("Owners are unknown. " + whyMissing(recording, Lack::Census), columns, "");
    const OwnerLines owners(recording, census, verdicts);
    std::vector<MemorySpace> spaces = owners.spaces();
    std::map<MemorySpace, std::string> sums;
    for (const Account& account : accountsAt(recording, census)) {
        sums[account.space] = describeAccount(account);
        if (std::ranges::count(spaces, account.space) == 0) spaces.push_back(account.space);
    }
    std::vector<Lines> parts;
    for (const MemorySpace space : spaces) {
        const std::string name = space.isHost() ? "host" : spaceLabel(recording, space);
        const Lines sum = wrapped(name + ": " + printable(sums[space]), columns, "  ");
        // The main space's owners matter more than another's account.
        constexpr std::size_t kFewestOwners = 3;
        if (!parts.empty() && sum.size() + kFewestOwners > room) break;
        room -= std::min(room, parts.emplace_back(sum).size());
    }
    Lines lines;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        append(lines, parts[i]);
        if (i >= owners.spaces().size()) continue;
        const bool isLast = i + 1 >= std::min(parts.size(), owners.spaces().size());
        const std::size_t share = std::max<std::size_t>(i == 0 ? 2 : 0, isLast ? room : room - room / 4);
        const std::size_t count = std::min(share, owners.linesWanted(spaces[i]));
        if (count < 2 && owners.linesWanted(spaces[i]) > count) continue;
        append(lines, owners.lines(spaces[i], count, columns));
        room -= std::min(room, count);
    }
    return lines;
}

/// The most urgent first, for as long as they fit. The rest are only counted.
Lines findingLines(const Verdicts& verdicts, bool wasExamined, std::size_t columns, std::size_t room) {
    Lines lines;
    std::vector<std::string> leftOut;
    std::map<std::string, std::int64_t> repeats;
    for (const Verdict& verdict : verdicts.findings) {
        const Verdict& first = verdicts.findings[0];
        const bool isToldByOom = &verdict != &first && verdict.kind == first.cause && verdict.owner &&
                                 verdict.owner == first.owner;
        if (verdict.weight == Verdict::Weight::Information || isToldByOom) continue;
        Lines own = wrapped(printable(verdict.heading() + ". " + verdict.message), columns, "  ");
        append(own, wrapped("  Remedy: " + printable(verdict.remedy), columns, "  "));
        std::int64_t& count = repeats[verdict.title];
        if (!lines.empty() && lines.size() + own.size() >= room) {
            if (count++ == 0) leftOut.push_back(verdict.title);
        } else {
            append(lines, own);
        }
    }
    for (std::string& title : leftOut)
        title += (repeats[title] > 1 ? " × " + formatCount(repeats[title]) : "");
    if (!leftOut.empty())
        lines.push_back(shortened("More in --json: " + joined(leftOut, "; ") + ".", columns));
    if (!lines.empty() || !wasExamined) return lines;
    lines = wrapped(verdicts.allClear, columns, "  ");
    const std::size_t said = lines.size();
    for (const Verdict& verdict : verdicts.findings) {
        if (lines.size() == said)
            append(lines, wrapped(printable(verdict.title + ". " + verdict.message), columns, "  "));
    }
    return lines;
}

std::int64_t peakOf(const Recording& recording) {
    const auto space = mainSpace(recording);
    return space ? recording.memory.at(*space).peak.allocated : 0;
}

/// The ranks that are not shown, with those that have the same findings on one line.
Lines otherRankLines(const std::vector<Inspection>& ranks, const Inspection& shown, std::size_t columns) {
    struct Group {
        std::vector<std::string> ranks;
        std::int64_t peak = 0;
    };
    constexpr std::size_t kMostGroups = 3;
    std::map<std::string, Group> groups;
    for (const Inspection& rank : ranks) {
        if (&rank == &shown) continue;
        const std::vector<std::string> titles = rank.verdicts.titlesOfTroubles();
        const std::string found = titles.empty() ? "No trouble found" : joined(titles, ", ");
        Group& group =
            groups[groups.size() < kMostGroups || groups.contains(found) ? found : "Other findings"];
        group.ranks.push_back(std::to_string(rank.recording->metadata.rank.value_or(0)));
        group.peak = std::max(group.peak, peakOf(*rank.recording));
    }
    Lines lines;
    for (const auto& [found, group] : groups)
        lines.push_back(withoutMiddle(
            fmt::format("{} {}: {}. Tensors held up to {}.", group.ranks.size() > 1 ? "Ranks" : "Rank",
                        joined(group.ranks, ", "), found, formatBytes(group.peak)),
            columns));
    return lines;
}

std::optional<Verdict> hangIn(const std::vector<Inspection>& ranks) {
    std::vector<const Standing*> standings;
    for (const Inspection& rank : ranks) {
        if (rank.standing) standings.push_back(&*rank.standing);
    }
    const std::optional<JobHang> hang = hangOf(standings);
    return hang ? std::optional(verdictOn(*hang)) : std::nullopt;
}

std::vector<ThreadGroup> threadGroupsOf(const std::vector<Inspection>& ranks, const Ranks& first) {
    std::vector<RankThreads> threads;
    for (const Inspection& rank : ranks) {
        if (rank.standing)
            threads.push_back({ranks.size() > 1 ? std::optional(rank.standing->rank) : std::nullopt,
                               &rank.standing->threads});
    }
    return groupThreads(threads, first);
}

std::string hangText(const std::vector<Inspection>& ranks, const Verdict& hang, Screen screen) {
    constexpr std::size_t kMostFrames = 8, kMostGroups = 8;
    const Ranks culprits = hang.ranks.value_or(Ranks());
    const Inspection& shown = *std::ranges::max_element(ranks, {}, [&culprits](const Inspection& rank) {
        return rank.standing && std::ranges::binary_search(culprits, rank.standing->rank);
    });
    Lines lines{headingOf(shown, screen.columns, true), ""};
    append(lines, wrapped(printable(hang.heading() + ". " + hang.message), screen.columns, "  "));
    for (const std::string& detail : hang.details)
        append(lines, wrapped("  " + printable(detail), screen.columns, "    "));
    append(lines, wrapped("  Remedy: " + printable(hang.remedy), screen.columns, "  "));

    std::vector<ThreadGroup> groups = threadGroupsOf(ranks, culprits);
    const std::size_t all = groups.size();
    if (!screen.showsAllThreads)
        groups.resize(
            std::min<std::size_t>(kMostGroups, std::ranges::count(groups, true, &ThreadGroup::isTelling)));
    lines.emplace_back();
    append(lines, threadLines(groups, screen.columns, screen.showsAllThreads ? SIZE_MAX : kMostFrames));
    if (groups.size() < all)
        lines.push_back(
            fmt::format("--threads shows {}.",
                        formatCount(static_cast<std::int64_t>(all - groups.size()), "more stack")));
    if (const Lines others =
            findingLines(shown.verdicts.withoutHang(), false, screen.columns, screen.lines / 2);
        !others.empty()) {
        lines.emplace_back();
        append(lines, others);
    }
    if (!shown.recording->censuses.empty()) {
        constexpr std::size_t kMemoryLines = 6;
        lines.emplace_back();
        append(lines, memoryLines(*shown.recording, shown.verdicts, screen.columns, kMemoryLines));
    }
    return joined(lines, "\n") + "\n";
}

std::string screenText(const std::vector<Inspection>& ranks, Screen screen) {
    const Inspection& shown = *std::ranges::max_element(ranks, {}, [](const Inspection& rank) {
        return std::tuple(rank.verdicts.hasFailure(), rank.verdicts.troubles(), peakOf(*rank.recording));
    });
    // The heading, two empty lines and the next prompt.
    constexpr std::size_t kFrame = 4;
    const bool wasExamined = !shown.recording->censuses.empty() || mainSpace(*shown.recording);
    const Lines others = otherRankLines(ranks, shown, screen.columns);
    // A job that does nothing has only its stacks to show. Of one that works, they are a random moment.
    constexpr std::size_t kMostThreadLines = 3;
    const bool isQuiet = std::ranges::any_of(
        ranks, [](const Inspection& rank) { return rank.standing && rank.standing->quiet >= kSecond; });
    const Lines threads = briefThreadLines(threadGroupsOf(ranks, {}), screen.columns,
                                           isQuiet && !screen.showsAllThreads ? kMostThreadLines : 0);
    // The findings get nearly half of the screen, and more if the owners leave it.
    const std::size_t taken =
        kFrame + others.size() + threads.size() +
        memoryLines(*shown.recording, shown.verdicts, screen.columns, screen.lines).size();
    Lines ending = findingLines(shown.verdicts, wasExamined, screen.columns,
                                std::max(screen.lines / 2 - 2, screen.lines - std::min(screen.lines, taken)));
    if (shown.verdicts.foundNoTrouble() && shown.verdicts.sawTooFewSteps)
        append(ending, wrapped(fmt::format("It took too few {} meanwhile to show a leak. If they are slow, "
                                           "give a longer --duration.",
                                           isServing(*shown.recording) ? "requests" : "steps"),
                               screen.columns, "  "));
    append(ending, others);
    append(ending, threads);
    Lines lines{headingOf(shown, screen.columns, false), ""};
    append(lines, memoryLines(*shown.recording, shown.verdicts, screen.columns,
                              screen.lines - std::min(screen.lines, kFrame + ending.size())));
    lines.emplace_back();
    append(lines, ending);
    if (screen.showsAllThreads) {
        lines.emplace_back();
        append(lines, threadLines(threadGroupsOf(ranks, {}), screen.columns));
    }
    return joined(lines, "\n") + "\n";
}

} // namespace

Inspection inspectionOf(const RecordingPtr& recording) {
    return {recording, verdictsOn(*recording), standingOf(*recording)};
}

std::string inspectionText(const std::vector<Inspection>& ranks, Screen screen) {
    if (const std::optional<Verdict> hang = hangIn(ranks)) return hangText(ranks, *hang, screen);
    // A rank by itself cannot tell that the one it waits for is at work.
    std::vector<Inspection> rest = ranks;
    for (Inspection& rank : rest) rank.verdicts = rank.verdicts.withoutHang();
    return screenText(rest, screen);
}

std::string inspectionJson(const std::vector<Inspection>& ranks) {
    if (ranks.size() == 1) return diagnosisJson(*ranks[0].recording, ranks[0].verdicts);
    Json all = Json::object();
    for (const Inspection& rank : ranks)
        addDiagnosis(all, diagnosisData(*rank.recording, rank.verdicts),
                     {{"rank", orNull(rank.recording->metadata.rank)}});
    const std::optional<Verdict> hang = hangIn(ranks);
    replaceHangs(all, hang ? std::vector{*hang} : std::vector<Verdict>());
    sortOwners(all);
    return dumpJson(all, 2) + "\n";
}

std::string ownersText(const Recording& recording, const Verdicts& verdicts) {
    constexpr std::size_t kColumns = 140, kLines = 24;
    const CensusId census = leadingCensus(recording, mainSpace(recording).value_or(kCpu));
    return census ? describeCensus(recording, census) + "\n" +
                        joined(memoryLines(recording, verdicts, kColumns, kLines), "\n") + "\n"
                  : "";
}

} // namespace vramscope
