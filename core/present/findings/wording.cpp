#include "core/present/findings/wording.h"

#include <fmt/core.h>

#include "core/present/allocator/replays.h"

namespace vramscope {

Wording::Wording(const Recording& recording, const Diagnosis& diagnosis)
    : recording(recording), remedies_(recording) {
    for (const AnyFinding& finding : diagnosis.findings) {
        if (const auto* leak = std::get_if<LeakingSite>(&finding)) leakingSites_.add(leak->leak.site);
    }
}

std::string Wording::listOf(const std::vector<Holder>& holders) const {
    std::vector<std::string> parts;
    for (const Holder& holder : holders) {
        const Site* named = std::get_if<Site>(&holder.group);
        parts.push_back(formatBytes(holder.bytes) +
                        (std::holds_alternative<OwnerPath>(holder.group) ? " in " : " ") +
                        (named != nullptr && named->isNamed() ? "from " + site(*named)
                                                              : groupLabel(recording, holder.group)));
    }
    return joined(parts, ", ");
}

std::string Wording::remedy(const Relief& relief) const {
    struct Words {
        const char *topic, *subject;
    };
    constexpr std::array<Words, 10> kWords{{{},
                                            {"activations", "Activations take"},
                                            {"smaller_batches", "Activations take"},
                                            {"optimizer_state", "The optimizer's state takes"},
                                            {"parameters", "Parameters take"},
                                            {"temporaries", "Temporaries take"},
                                            {"kv_cache", "The KV cache takes"},
                                            {"serving", "The batch takes"},
                                            {"evaluation", "The evaluation takes"},
                                            {"gathered_outputs", "The evaluation's outputs take"}}};
    if (relief.kind == Relief::Kind::None) return {};
    const auto [topic, subject] = kWords.at(static_cast<std::size_t>(relief.kind));
    return fmt::format("{} {}. {}", subject, formatBytes(relief.bytes), remedy(topic));
}

void Wording::recommend(Verdict& verdict, const SettingAdvice& advice, const std::string& otherwise) const {
    using Kind = SettingAdvice::Kind;
    verdict.remedy = otherwise;
    if (advice.kind == Kind::LeakComesFirst) verdict.remedy = "Mend the leak first.";
    if (advice.kind == Kind::PeakComesFirst)
        verdict.remedy = "Lower the peak first: the step that ran out needs more than any setting can give.";
    if (advice.kind == Kind::NoneHelps) verdict.remedy += " " + conclusionOf(recording, *advice.replays);
    if (advice.kind != Kind::Helps) return;
    verdict.allocConf = advice.replays->trials[*advice.replays->best].scenario.settings.text;
    verdict.remedy = conclusionOf(recording, *advice.replays);
}

Verdict startVerdict(const Finding& finding, std::string_view kind, std::string title) {
    Verdict verdict{finding, kind};
    verdict.title = std::move(title);
    return verdict;
}

Verdict startVerdict(const TimeFinding& finding, std::string_view kind, std::string title) {
    Verdict verdict = startVerdict(static_cast<const Finding&>(finding), kind, std::move(title));
    verdict.figures = {{"lost_ns", finding.lost}, {"measured_ns", finding.measured}};
    verdict.view = Verdict::View::Steps;
    return verdict;
}

std::string costOf(const TimeFinding& finding) {
    return fmt::format("{} of the time ({}{})", shareOf(finding.lost, finding.measured),
                       formatDuration(finding.lost / std::max<std::int64_t>(1, finding.steps)),
                       finding.steps > 0 ? " a step" : "");
}

} // namespace vramscope
