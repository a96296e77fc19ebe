#include <fmt/core.h>

#include "core/analysis/query/source_lines.h"
#include "core/present/findings/wording.h"

namespace vramscope {
namespace {

/// "logits" for "logits = model(x)". Empty unless the line assigns to names alone.
std::string targetOf(std::string_view line) {
    const std::size_t sign = line.find('=');
    if (sign == std::string_view::npos || line.substr(sign).starts_with("==")) return {};
    const std::string_view target = trimmed(line.substr(0, sign));
    const auto isOfName = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_., ", {&letter, 1});
    };
    return std::ranges::all_of(target, isOfName) ? std::string(target) : "";
}

/// By the census, or else by the source if that is at hand.
std::optional<std::string> variableOf(const Recording& recording, const plan::Unread& unread) {
    if (unread.variable) return std::string(recording.text(unread.variable));
    const std::string target =
        unread.madeAt ? targetOf(sourceLineOf(recording, recording.stacks[unread.madeAt], "")) : "";
    return target.empty() || contains(target, ",") ? std::nullopt : std::optional(target);
}

std::string subjectOf(const Recording& recording, const plan::Unread& unread) {
    if (unread.areGradients) return "the last step's gradients";
    const std::string place =
        unread.madeAt ? " from " + frameLocation(recording, recording.stacks[unread.madeAt]) : "";
    return variableOf(recording, unread).value_or("a result") + place;
}

std::string adviceOn(const Recording& recording, const plan::Unread& unread) {
    if (unread.areGradients) return "Call zero_grad() right after the optimizer's step.";
    return fmt::format("Drop {} {}{}.", variableOf(recording, unread).value_or("that result"),
                       unread.lastUsedAt
                           ? "after " + frameLocation(recording, recording.stacks[unread.lastUsedAt])
                           : "after its last use",
                       unread.isNeverFreed ? ", unless the job needs it later than the recording shows" : "");
}

} // namespace

Verdict word(const Wording& words, const HeldTooLong& held) {
    // Nearly every training loop keeps its output a little too long, which is no trouble.
    constexpr std::int64_t kTroubleFromOneIn = 4;
    constexpr std::size_t kListed = 4;
    const Recording& recording = words.recording;
    const plan::Unread& first = held.unread[0];
    Verdict verdict = startVerdict(held, "held_too_long", "Held too long");
    verdict.owner = variableOf(recording, first);
    verdict.message = fmt::format("{} in {} are alive at the peak on {}, and are never read again.",
                                  formatBytes(first.bytes), subjectOf(recording, first), words.space(held));
    std::int64_t bytes = 0;
    for (const plan::Unread& each : held.unread) {
        bytes += each.bytes;
        if (&each != &first && verdict.details.size() < kListed)
            verdict.details.push_back(fmt::format("So are {} in {}. {}", formatBytes(each.bytes),
                                                  subjectOf(recording, each), adviceOn(recording, each)));
    }
    verdict.remedy =
        fmt::format("{} {} the peak from {} to {}.", adviceOn(recording, first),
                    held.unread.size() > 1 ? "With the others, that would bring" : "That would bring",
                    formatBytes(held.peakBefore), formatBytes(held.peakAfter));
    verdict.figures = {
        {"held_bytes", bytes},
        {"saved_bytes", held.peakBefore - held.peakAfter},
        {"peak_allocated", held.peakAfter},
        {"made_at_line", first.madeAt ? recording.stacks[first.madeAt].line : kUnknown},
        {"drop_after_line", first.lastUsedAt ? recording.stacks[first.lastUsedAt].line : kUnknown}};
    verdict.weight = held.peakBefore - held.peakAfter > held.peakBefore / kTroubleFromOneIn
                         ? Verdict::Weight::Trouble
                         : Verdict::Weight::Information;
    verdict.view = Verdict::View::BlocksAtPeak;
    return verdict;
}

} // namespace vramscope
