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

/// "logits, from train.py:20, holds 1.00 GiB"
std::string holdingOf(const Recording& recording, const plan::Unread& unread) {
    if (unread.areGradients) return "The last step's gradients hold " + formatBytes(unread.bytes);
    const std::optional<std::string> variable = variableOf(recording, unread);
    const std::string place = unread.madeAt ? frameLocation(recording, recording.stacks[unread.madeAt]) : "";
    const std::string subject = place.empty() ? variable.value_or("A tensor")
                                : variable    ? *variable + ", from " + place + ","
                                              : "A result of " + place;
    return subject + " holds " + formatBytes(unread.bytes);
}

std::string adviceOn(const Recording& recording, const plan::Unread& unread) {
    if (unread.areGradients) return "Call zero_grad() right after the optimizer's step.";
    return fmt::format(
        "Let go of it after {}, as with del{}.",
        unread.lastUsedAt ? frameLocation(recording, recording.stacks[unread.lastUsedAt]) : "its last use",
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
    verdict.message = fmt::format("{} at the peak on {}, and no operator reads that again.",
                                  holdingOf(recording, first), words.space(held));
    std::int64_t bytes = 0;
    for (const plan::Unread& each : held.unread) {
        bytes += each.bytes;
        if (&each != &first && verdict.details.size() < kListed)
            verdict.details.push_back(holdingOf(recording, each) + " more. " + adviceOn(recording, each));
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
