#include "core/present/findings/hang.h"

#include <functional>
#include "core/present/findings/wording.h"
#include "core/present/words/threads.h"
#include "core/torch/collectives.h"

namespace vramscope {
namespace {

constexpr std::size_t kMostHangSentences = 4;

std::string capitalised(std::string text) {
    if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

std::string callLabel(const LoggedCollective& call, bool withInputs = false) {
    constexpr std::size_t kLongestInputs = 60;
    std::string label(withoutBackend(call.name));
    if (withInputs && !call.inputs.empty() && needsEqualInputs(call.name))
        label += " of " + call.inputs.substr(0, kLongestInputs);
    return withInputs || call.isPointToPoint ? label : fmt::format("{} #{}", label, call.sequence);
}

std::string groupLabel(const SharedWait& wait) {
    if (wait.groupDescription == "default_pg") return "the default group";
    const bool isNamed = !wait.groupDescription.empty() && wait.groupDescription != "undefined";
    return "group " + wait.call.group + (isNamed ? " (" + wait.groupDescription + ")" : "");
}

std::string doingOf(const ThreadView& thread) {
    const bool waitsForLoader =
        thread.activity == Activity::LoadingData && thread.wait != ThreadWait::Running && thread.own > 0;
    return waitsForLoader ? "waits for its DataLoader at " + siteLabel(thread.frames[thread.own])
                          : describeWait(thread) + describePlace(thread);
}

/// Goes on from "rank 3" or "each". A worker's id is left out for several ranks, so that they say the same.
std::string predicateOf(const Culprit& culprit, const JobHang& hang) {
    const std::string doing = culprit.thread ? doingOf(*culprit.thread) : "";
    const std::string line = culprit.site() ? " at " + siteLabel(*culprit.site()) : "";
    if (culprit.blocker) {
        const ThreadView& blocker = *culprit.blocker;
        if (culprit.cause == HangCause::Gil)
            return fmt::format("waits for the GIL, which {} keeps{}", blocker.name, describePlace(blocker));
        return fmt::format(
            "{}, and {} {}{}", doing,
            hang.culprits.size() > 1 ? "a worker" : fmt::format("its worker {}", blocker.worker),
            describeWait(blocker), describePlace(blocker));
    }
    switch (culprit.cause) {
    case HangCause::Absent:
        return "has called no further collective" +
               (culprit.call ? " since " + callLabel(*culprit.call) +
                                   (culprit.call->site ? " at " + siteLabel(*culprit.call->site) : "")
                             : "") +
               ", so it is stuck on the host";
    case HangCause::Mismatch:
        return "is in a different collective from the rest" + line;
    case HangCause::Overtaken:
        return fmt::format(
            "has not finished {}{}, though others have got past it, so its GPU has stopped or failed",
            culprit.call ? callLabel(*culprit.call) : "a collective", line);
    case HangCause::Unseen:
        return hang.isOfDumps ? "has left no dump that can be read"
                              : "was not seen: it has ended, or runs on another machine";
    case HangCause::Circle:
        return fmt::format(
            "waits in {}{} for a rank that waits for it in turn",
            culprit.call ? callLabel(*culprit.call) + " of group " + culprit.call->group : "a collective",
            line);
    default:
        return culprit.thread && !culprit.thread->isMain
                   ? fmt::format("has a thread, {}, that {}", culprit.thread->name, doing)
                   : doing;
    }
}

/// A sentence for each set of ranks that do the same.
std::vector<std::string> sentencesOn(const std::vector<Culprit>& ranks,
                                     const std::function<std::string(const Culprit&)>& predicate) {
    std::map<std::string, Ranks> groups;
    for (const Culprit& each : ranks) groups[predicate(each)].push_back(each.rank);
    std::map<std::int64_t, std::string> inOrder;
    for (const auto& [text, members] : groups)
        inOrder[members[0]] = capitalised(
            fmt::format("{}{} {}.", members.size() > 1 ? "each of " : "", ranksLabel(members), text));
    std::vector<std::string> sentences;
    for (auto& [rank, sentence] : inOrder) sentences.push_back(std::move(sentence));
    return sentences;
}

void appendAtMost(std::vector<std::string>& target, std::vector<std::string> more, const char* noun) {
    const std::int64_t leftOut = std::ssize(more) - static_cast<std::int64_t>(kMostHangSentences);
    if (leftOut > 1) {
        more.resize(kMostHangSentences);
        more.push_back(fmt::format("There are {} more {}.", leftOut, noun));
    }
    std::ranges::move(more, std::back_inserter(target));
}

std::string describeMismatch(const std::vector<SharedWait>& sides) {
    std::vector<std::string> parts;
    for (const SharedWait& side : std::span(sides).first(std::min(sides.size(), kMostHangSentences)))
        parts.push_back(fmt::format("{} on {}", callLabel(side.call, true), ranksLabel(side.ranks)));
    return fmt::format("Collective #{} of {} does not match: it is {}.", sides[0].call.sequence,
                       groupLabel(sides[0]), joined(parts, ", and "));
}

/// Those that wait for a culprit come first.
std::vector<std::string> describeWaits(const JobHang& hang, const Ranks& culprits) {
    std::vector<std::string> direct, others;
    for (const SharedWait& wait : hang.waits.waits) {
        if (std::ranges::includes(culprits, wait.ranks)) continue;
        const bool isDirect = std::ranges::any_of(
            wait.waitsFor, [&](std::int64_t rank) { return std::ranges::binary_search(culprits, rank); });
        (isDirect ? direct : others)
            .push_back(capitalised(fmt::format(
                "{} {} in {} of {}{}{}.", ranksLabel(wait.ranks), wait.ranks.size() > 1 ? "wait" : "waits",
                callLabel(wait.call), groupLabel(wait),
                wait.call.site && !wait.hasSeveralLines ? ", at " + siteLabel(*wait.call.site) : "",
                wait.waitsFor.empty() || hang.isOfOneRank ? "" : ", for " + ranksLabel(wait.waitsFor))));
    }
    std::ranges::move(others, std::back_inserter(direct));
    return direct;
}

std::string describeLength(const JobHang& hang) {
    if (hang.waited == kUnknown) return {};
    return fmt::format(
        "No progress for {}{}. ", formatDuration(hang.waited),
        hang.usualStep != kUnknown ? ", where a step takes " + formatDuration(hang.usualStep) : "");
}

/// A worker that runs or is stopped needs what a rank would.
HangCause causeToMend(const JobHang& hang) {
    if (hang.cause() != HangCause::Worker) return hang.cause();
    const ThreadWait wait = hang.culprits[0].blocker.value_or(ThreadView()).wait;
    return wait == ThreadWait::Stopped   ? HangCause::Stopped
           : wait == ThreadWait::Running ? HangCause::Busy
                                         : HangCause::Worker;
}

const char* remedyFor(const JobHang& hang) {
    switch (causeToMend(hang)) {
    case HangCause::Blocked:
        return "Find what should end that wait, in the other threads' stacks, and give the wait a timeout.";
    case HangCause::Busy:
        return "Look for a loop that does not end at that line. If the work is only long, move it out of the "
               "step.";
    case HangCause::Gil:
        return "A call in C that keeps the GIL stops every other thread. Move it to another process, or "
               "split it up.";
    case HangCause::Worker:
        return "Mend that line, and give the DataLoader a timeout. A lock that a worker inherits through "
               "fork is never "
               "released: try multiprocessing_context=\"spawn\".";
    case HangCause::DeadWorker:
        return "Look in the job's log for the worker's error, and in dmesg for the kernel's OOM killer, "
               "which sends signal 9. "
               "Wait with a timeout, and check that the worker is alive.";
    case HangCause::Stopped:
        return "Resume it with kill -CONT, or close the debugger that holds it.";
    case HangCause::Absent:
        return "Run vramscope inspect on that rank to see its line, or run the job under vramscope record.";
    case HangCause::Mismatch:
        return "Every rank must call the same collectives in the same order, with the same sizes. Look for a "
               "branch that "
               "depends on the rank or on its data, and for loaders of unequal length.";
    case HangCause::Overtaken:
        return "Look in that rank's log for a CUDA error, and in its machine's dmesg for an Xid.";
    case HangCause::Unseen:
        return "Look at that rank's log and at its machine. If it still runs, run vramscope inspect there.";
    case HangCause::Circle:
        return "Call the collectives of different groups, and sends and receives, in an order that all ranks "
               "agree on.";
    default:
        return hang.isOfOneRank
                   ? "Give vramscope the launcher, or the folder of all ranks, to see which rank is late."
                   : "Suspect the network or a GPU. Run with NCCL_DEBUG=INFO, and look in dmesg for an Xid.";
    }
}

} // namespace

Verdict verdictOn(const JobHang& hang) {
    Verdict verdict = startVerdict(Finding{.time = hang.time}, "hang", "Hang");
    verdict.cause = keyOf(hang.cause());
    verdict.weight = Verdict::Weight::Failure;
    verdict.view = Verdict::View::Threads;
    verdict.figures = {{"stalled_ns", hang.waited}, {"step_ns", hang.usualStep}};
    Ranks& culprits = verdict.ranks.emplace();
    for (const Culprit& culprit : hang.culprits) culprits.push_back(culprit.rank);
    if (!culprits.empty()) verdict.site = hang.culprits[0].site();

    std::vector<std::string> sentences;
    if (!hang.waits.mismatch.empty()) sentences.push_back(describeMismatch(hang.waits.mismatch));
    if (!hang.hasRanks && !culprits.empty()) {
        sentences.push_back(fmt::format("The job {}.", predicateOf(hang.culprits[0], hang)));
    } else if (!culprits.empty()) {
        if (hang.waits.mismatch.empty() && !hang.waiters.empty())
            sentences.push_back(fmt::format("The others wait for {}.", ranksLabel(culprits)));
        appendAtMost(
            sentences,
            sentencesOn(hang.culprits, [&hang](const Culprit& each) { return predicateOf(each, hang); }),
            "such sets of ranks");
    } else {
        sentences.emplace_back(hang.isOfOneRank
                                   ? "This rank waits for the others."
                                   : "Every rank has come to its collective, and that does not finish.");
    }
    verdict.message = describeLength(hang) + joined(sentences, " ");

    appendAtMost(verdict.details, describeWaits(hang, culprits), "waits that lead back to these");
    std::vector<Culprit> waiters = hang.waiters;
    const bool linesDiffer = std::ranges::any_of(hang.waits.waits, &SharedWait::hasSeveralLines);
    std::erase_if(waiters, [linesDiffer](const Culprit& each) {
        return !each.site() || (!each.thread && !linesDiffer);
    });
    appendAtMost(verdict.details,
                 sentencesOn(waiters,
                             [](const Culprit& each) {
                                 return each.thread && each.thread->site()
                                            ? "stands" + describePlace(*each.thread)
                                            : "has called it at " + siteLabel(each.site().value_or(Site()));
                             }),
                 "such lines");
    if (const std::vector<SharedWait>& sides = hang.waits.mismatch;
        sides.size() > 1 && sides[0].ranks.size() == sides[1].ranks.size())
        verdict.details.emplace_back(
            "As many ranks are on each side, so only the earlier calls suggest which is wrong. Check both.");
    if (!hang.missing.empty() && !hang.isOfOneRank && hang.missing != culprits)
        verdict.details.push_back(
            fmt::format("Nothing is known of {}, which may be at fault too.", ranksLabel(hang.missing)));
    if (hang.isOfDumps)
        verdict.details.emplace_back(
            "A dump does not say how long its rank has waited, so this holds only if the job was stuck.");
    if (!hang.isOfDumps && hang.usualStep == kUnknown && hang.waits.waits.empty())
        verdict.details.emplace_back("No step was seen. If one can take this long, watch for longer.");
    verdict.remedy = remedyFor(hang);
    return verdict;
}

Verdict word(const Wording&, const Hang& hang) {
    Verdict verdict = verdictOn(hang.job);
    verdict.time = hang.time;
    return verdict;
}

} // namespace vramscope
