#include "core/present/findings/verdict.h"

#include <fmt/core.h>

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
        return fmt::format("Leaks cannot be told from warm-up in {}. Record {} or more.",
                           formatCount(static_cast<std::int64_t>(limit.steps), "step"), 2 * kLeakEvidence);
    default:
        return why;
    }
}

} // namespace

Verdicts verdictsOf(const Recording& recording, const Diagnosis& diagnosis) {
    const Wording words(recording, diagnosis);
    Verdicts verdicts;
    for (const AnyFinding& any : diagnosis.findings)
        verdicts.findings.push_back(
            std::visit([&words](const auto& finding) { return word(words, finding); }, any));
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
