#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const IdleReserve& reserve) {
    const SpaceMemory& memory = words.memory(reserve);
    Verdict verdict = startVerdict(reserve, "reserved", "Reserved far above allocated");
    verdict.message =
        fmt::format("PyTorch reserved {} on {}, though tensors {} {}: {} of it lay idle.",
                    formatBytes(memory.peak.reserved), words.space(reserve),
                    hasHistory(memory) ? "never held more than" : "held only",
                    formatBytes(memory.peak.allocated), shareOf(reserve.idle, memory.peak.reserved));
    if (reserve.pooled > 0)
        verdict.details.push_back(formatBytes(reserve.pooled) +
                                  " of the free bytes were in private pools, which keep them.");
    if (reserve.pinned > 0)
        verdict.details.push_back(formatBytes(reserve.pinned) +
                                  " were in large segments that small blocks pinned.");
    if (reserve.predatesRecording)
        verdict.details.emplace_back(
            "It was reserved before the recording began, perhaps for an earlier and higher peak.");
    verdict.figures = {{"reserved_bytes", memory.peak.reserved}, {"allocated_bytes", memory.peak.allocated}};
    words.recommend(verdict, reserve.advice,
                    "It does no harm unless something else needs the device. If so, call "
                    "torch.cuda.empty_cache() after the largest step.");
    return verdict;
}

} // namespace vramscope
