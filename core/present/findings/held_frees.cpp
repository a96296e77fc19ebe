#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const HeldFrees& frees) {
    const MemoryTotals& peak = words.memory(frees).peak;
    Verdict verdict = startVerdict(frees, "held_frees", "Frees held back");
    verdict.message = fmt::format(
        "Up to {} on {} were freed but could not be reused, because another stream still used them.",
        formatBytes(frees.held), words.space(frees));
    if (peak.active > peak.allocated)
        verdict.message +=
            fmt::format(" That raised the peak by {}.", formatBytes(peak.active - peak.allocated));
    if (!frees.holders.empty())
        verdict.details.push_back(fmt::format("Chiefly {}.", words.listOf(frees.holders)));
    verdict.figures = {{"held_bytes", frees.held}};
    verdict.remedy =
        "In place of record_stream(), keep the tensor until its own stream has waited for the other. With "
        "FSDP, set limit_all_gathers=True; with NCCL before PyTorch 2.8, TORCH_NCCL_AVOID_RECORD_STREAMS=1.";
    return verdict;
}

} // namespace vramscope
