#include "core/present/findings/verdict.h"

#include <fmt/core.h>

#include <set>

#include "core/present/findings/wording.h"
#include "core/present/words/why_missing.h"

namespace vramscope {
namespace {

std::string limitText(const Recording& recording, const Limit& limit) {
    std::string why = whyMissing(recording, limit.lack);
    switch (limit.kind) {
    case Limit::Kind::Time:
        return "Time was not examined. " + why;
    case Limit::Kind::Settings:
        return "No allocator settings were tried. " + why;
    case Limit::Kind::History:
        return "There is no history, so OOMs and leaks cannot be seen. Attach vramscope while the job works, "
               "or call torch.cuda.memory._record_memory_history() early in it.";
    case Limit::Kind::FewSteps:
        return fmt::format(
            "Leaks cannot be told from warm-up in {}. Record {} or more.",
            formatCount(static_cast<std::int64_t>(limit.steps), limit.areRequests ? "request" : "step"),
            2 * kLeakEvidence);
    default:
        return why;
    }
}

/// "a, b or c"
std::string listed(std::vector<std::string> words, const char* conjunction) {
    const std::string last = words.back();
    words.pop_back();
    return words.empty() ? last : joined(words, ", ") + conjunction + last;
}

void sayWhatWasExamined(Verdicts& verdicts, const Examined& examined) {
    std::vector<std::string> absent, unknown;
    const auto add = [&](bool wasExamined, std::string_view key, const char* trouble, const char* topic) {
        if (wasExamined) verdicts.examined.push_back(key);
        (wasExamined ? absent : unknown).emplace_back(wasExamined ? trouble : topic);
    };
    add(examined.ooms, "ooms", "OOM", "OOMs");
    add(examined.leaks, "leaks", "leak", "leaks");
    add(examined.cpuTime, "time", "stall", "lost time");
    if (examined.usesGpu && examined.cpuTime) add(examined.gpuTime, "gpu_time", "idle GPU", "an idle GPU");
    if (examined.cpuTime && !examined.stages) unknown.emplace_back("time lost to saving or to the collector");
    if (unknown.empty()) {
        verdicts.allClear = "No OOM, leak or other trouble was found.";
        return;
    }
    verdicts.allClear = fmt::format("{}The recording cannot show {}.",
                                    absent.empty() ? "" : "No " + listed(absent, " or ") + " was found. ",
                                    listed(unknown, " or "));
}

/// A log has the same error from each of many ranks, and too little about any to list them all.
void addOrCount(std::vector<Verdict>& findings, Verdict verdict, bool isLog) {
    const auto first = std::ranges::find_if(findings, [&](const Verdict& earlier) {
        return verdict.weight == Verdict::Weight::Failure && earlier.cause == verdict.cause &&
               (earlier.space == verdict.space || (isLog && earlier.space.process != verdict.space.process &&
                                                   earlier.space.kind == verdict.space.kind));
    });
    (first != findings.end() ? first->repeats : findings).push_back(std::move(verdict));
}

void nameOtherSpaces(Verdict& verdict, const Wording& words) {
    constexpr std::size_t kMostNamed = 4;
    std::set<MemorySpace> seen{verdict.space};
    std::vector<std::string> names;
    for (const Verdict& repeat : verdict.repeats) {
        if (seen.insert(repeat.space).second && names.size() < kMostNamed)
            names.push_back(words.space(repeat));
    }
    if (const std::int64_t more = std::ssize(seen) - 1 - std::ssize(names); more > 0)
        names.push_back(formatCount(more) + " more");
    if (!names.empty()) verdict.details.push_back("It also happened on " + listed(names, " and ") + ".");
}

/// Each back end has this function in its own module.
void nameBackEnd(Verdict& verdict) {
    constexpr std::string_view kModule = "torch.", kCuda = "cuda";
    const std::size_t at = verdict.remedy.find("torch.cuda.empty_cache");
    const std::string key = spaceKey({.kind = verdict.space.kind});
    if (at != std::string::npos && !verdict.space.isHost())
        verdict.remedy.replace(at + kModule.size(), kCuda.size(), key.substr(0, key.find(':')));
}

} // namespace

std::string Verdict::heading() const {
    return repeats.empty() ? title
                           : fmt::format("{} ({})", title, formatCount(std::ssize(repeats) + 1, "time"));
}

std::vector<std::string> Verdicts::titlesOfTroubles() const {
    std::vector<std::string> titles;
    for (const Verdict& verdict : findings) {
        if (verdict.weight != Verdict::Weight::Information && std::ranges::count(titles, verdict.title) == 0)
            titles.push_back(verdict.title);
    }
    return titles;
}

std::vector<const Verdict*> Verdicts::withRepeats() const {
    std::vector<const Verdict*> all;
    for (const Verdict& verdict : findings) {
        all.push_back(&verdict);
        for (const Verdict& repeat : verdict.repeats) all.push_back(&repeat);
    }
    std::ranges::stable_sort(all, {}, [](const Verdict* verdict) {
        return verdict->weight == Verdict::Weight::Failure ? verdict->time : kNever;
    });
    return all;
}

Verdicts Verdicts::withoutHang() const {
    Verdicts rest = *this;
    if (std::erase_if(rest.findings, [](const Verdict& verdict) { return verdict.ranks.has_value(); }) > 0)
        rest.allClear = "It made no progress at the end. Nothing else was found.";
    return rest;
}

Verdicts verdictsOf(const Recording& recording, const Diagnosis& diagnosis) {
    const Wording words(recording, diagnosis);
    Verdicts verdicts;
    const auto wordOne = [&]<class Kind>(const Kind& finding) {
        Verdict verdict = word(words, finding);
        if constexpr (std::is_base_of_v<TimeFinding, Kind> && !std::is_same_v<Kind, SlowSteps>) {
            if (recording.isSampled())
                verdict.details.push_back(fmt::format("This is from a sample of {}.",
                                                      finding.steps > 0 ? formatCount(finding.steps, "step")
                                                                        : formatDuration(finding.measured)));
        }
        return verdict;
    };
    for (const AnyFinding& any : diagnosis.findings)
        addOrCount(verdicts.findings, std::visit(wordOne, any), recording.metadata.source.isMessageLog);
    for (Verdict& verdict : verdicts.findings) {
        nameOtherSpaces(verdict, words);
        nameBackEnd(verdict);
    }
    // A job gets over its earlier OOMs, or there would be no later one.
    std::ranges::stable_sort(verdicts.findings, std::greater<>(), [](const Verdict& verdict) {
        return verdict.weight == Verdict::Weight::Information ? -2
               : verdict.weight == Verdict::Weight::Trouble
                   ? -1
                   : (verdict.repeats.empty() ? verdict : verdict.repeats.back()).time;
    });
    sayWhatWasExamined(verdicts, diagnosis.examined);
    for (const Limit& limit : diagnosis.limits) {
        verdicts.limits.push_back(limitText(recording, limit));
        verdicts.sawTooFewSteps |= limit.kind == Limit::Kind::History || limit.kind == Limit::Kind::FewSteps;
    }
    return verdicts;
}

Verdicts verdictsOn(const Recording& recording, std::optional<std::int64_t> capacity) {
    return verdictsOf(recording, diagnose(recording, capacity));
}

} // namespace vramscope
