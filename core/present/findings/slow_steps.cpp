#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const SlowSteps& slow) {
    Verdict verdict = startVerdict(slow, "slow_steps", "Slow steps");
    verdict.message = fmt::format(
        "{} of {} cost {} of the time beyond the usual {}. Step {} took {}.", formatCount(slow.count),
        formatCount(std::ssize(words.recording.steps()), "step"), shareOf(slow.lost, slow.measured),
        formatDuration(slow.usual), slow.slowest + 1, formatDuration(slow.range->duration()));
    if (slow.dataWait)
        verdict.details.push_back(fmt::format("It waited {} for data.", formatDuration(*slow.dataWait)));
    verdict.remedy =
        slow.dataWait
            ? "Use persistent_workers=True and a larger prefetch_factor in the DataLoader."
            : "Look in that step for a checkpoint, an evaluation, a recompilation or an allocation retry.";
    return verdict;
}

} // namespace vramscope
