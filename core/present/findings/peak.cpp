#include <fmt/core.h>

#include "core/analysis/query/sampling.h"
#include "core/present/findings/wording.h"
#include "core/present/plan/plans.h"

namespace vramscope {

Verdict word(const Wording& words, const Peak& peak) {
    const std::int64_t bytes = words.memory(peak).events[words.memory(peak).peakOfBlocks()].totals.allocated;
    const std::int64_t highest = words.memory(peak).peak.allocated;
    Verdict verdict = startVerdict(peak, "peak", "Peak");
    verdict.message = fmt::format("Tensors held {}{} on {}", peak.isEstimate ? "about " : "",
                                  formatBytes(bytes), words.space(peak));
    const bool isInPass = !peak.stage || peak.stage == StageKind::Recomputation;
    if (peak.stage || peak.phase)
        verdict.message += fmt::format(" {} {}", peak.stage == StageKind::Saving ? "while" : "in",
                                       peak.stage ? stageLabel(*peak.stage) : phaseLabel(*peak.phase));
    if (peak.stage == StageKind::Evaluation && peak.step > 0U) {
        verdict.message += fmt::format(" after step {}", stepNumber(words.recording, *peak.step) - 1);
    } else if (peak.step && isInPass) {
        verdict.message += fmt::format(" {} step {}", peak.stage || peak.phase ? "of" : "in",
                                       stepNumber(words.recording, *peak.step));
    }
    if (const auto* owner = peak.holders.empty() ? nullptr : std::get_if<OwnerPath>(&peak.holders[0].group)) {
        verdict.message += fmt::format(", {} of it in {}", shareOf(peak.holders[0].bytes, bytes),
                                       groupLabel(words.recording, *owner));
    } else if (const auto* site = peak.holders.empty() ? nullptr : std::get_if<Site>(&peak.holders[0].group);
               site != nullptr && site->kind == Site::Kind::Unsampled) {
        verdict.message +=
            fmt::format(", {} of it from unsampled steps", shareOf(peak.holders[0].bytes, bytes));
    } else if (peak.site) {
        verdict.message +=
            fmt::format(", {} of it from {}", shareOf(peak.bytesOfSite, bytes), words.site(*peak.site));
    }
    verdict.message += ".";
    if (highest > bytes && formatBytes(highest) != formatBytes(bytes))
        verdict.details.push_back(fmt::format(
            "That is the most whose blocks are known. An unsampled step reached {}.", formatBytes(highest)));
    if (!peak.holders.empty())
        verdict.details.push_back(fmt::format("Largest holders: {}.", words.listOf(peak.holders)));
    const Relief& relief = peak.relief;
    if (!relief.categories.empty())
        verdict.details.push_back(fmt::format("By category: {}.", words.listOf(relief.categories)));
    if (relief.recomputed > 0)
        verdict.details.push_back(
            fmt::format("Checkpointing had recomputed {} of it.", formatBytes(relief.recomputed)));
    verdict.remedy = words.remedy(relief);
    if (verdict.remedy.empty()) verdict.remedy = "To lower it, start with the largest holder.";
    if (peak.relieved) verdict.remedy += " " + promiseOf(*peak.relieved);
    verdict.figures = {{"allocated_bytes", bytes}, {"recomputed_bytes", relief.recomputed}};
    verdict.categories = relief.categories;
    // Outputs that are gathered grow with the dataset, which few expect of an evaluation.
    const bool isGathered = relief.kind == Relief::Kind::GatheredOutputs && 2 * relief.bytes > bytes;
    verdict.weight = isGathered ? Verdict::Weight::Trouble : Verdict::Weight::Information;
    verdict.view = Verdict::View::BlocksAtPeak;
    return verdict;
}

} // namespace vramscope
