#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {
namespace {

const char* howToLower(const Peak& peak) {
    const auto* largest =
        peak.categories.empty() ? nullptr : std::get_if<MemoryCategory>(&peak.categories[0].group);
    switch (largest != nullptr ? *largest : MemoryCategory::Unknown) {
    case MemoryCategory::Activation:
        return "use activation checkpointing, or smaller batches with gradient accumulation";
    case MemoryCategory::OptimizerState:
        return "shard the optimizer's state or keep it in fewer bits";
    case MemoryCategory::Parameter:
    case MemoryCategory::Gradient:
        return "shard the model or use a lower precision";
    case MemoryCategory::Temporary:
        return "fuse the operators that make the temporaries, or run them on parts of their input";
    default:
        return "start with the largest holder";
    }
}

} // namespace

Verdict word(const Wording& words, const Peak& peak) {
    const std::int64_t bytes = words.memory(peak).peak.allocated;
    Verdict verdict = startVerdict(peak, "peak", "Peak");
    verdict.message = fmt::format("Tensors held {}{} on {}", peak.isEstimate ? "about " : "",
                                  formatBytes(bytes), words.space(peak));
    if (peak.phase) verdict.message += fmt::format(" in {}", phaseLabel(*peak.phase));
    if (peak.step) verdict.message += fmt::format(" {} step {}", peak.phase ? "of" : "in", *peak.step + 1);
    if (const auto* owner = peak.holders.empty() ? nullptr : std::get_if<OwnerPath>(&peak.holders[0].group)) {
        verdict.message += fmt::format(", {} of it in {}", shareOf(peak.holders[0].bytes, bytes),
                                       groupLabel(words.recording, *owner));
    } else if (peak.site) {
        verdict.message +=
            fmt::format(", {} of it from {}", shareOf(peak.bytesOfSite, bytes), words.site(*peak.site));
    }
    verdict.message += ".";
    if (!peak.holders.empty())
        verdict.details.push_back(fmt::format("Largest holders: {}.", words.listOf(peak.holders)));
    if (!peak.categories.empty())
        verdict.details.push_back(fmt::format("By category: {}.", words.listOf(peak.categories)));
    verdict.remedy = fmt::format("To lower it, {}.", howToLower(peak));
    verdict.figures = {{"allocated_bytes", bytes}};
    verdict.categories = peak.categories;
    verdict.weight = Verdict::Weight::Information;
    verdict.view = Verdict::View::BlocksAtPeak;
    return verdict;
}

} // namespace vramscope
