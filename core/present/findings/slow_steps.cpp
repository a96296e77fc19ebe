#include <fmt/core.h>

#include "core/analysis/query/sampling.h"
#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const SlowSteps& slow) {
    Verdict verdict = startVerdict(slow, "slow_steps", "Slow steps");
    verdict.message = fmt::format("{} of {} cost {} of the time beyond the usual {}. Step {} took {}.",
                                  formatCount(slow.count), formatCount(stepsDoneAt(words.recording), "step"),
                                  shareOf(slow.lost, slow.measured), formatDuration(slow.usual), slow.slowest,
                                  formatDuration(slow.slowestPace));
    if (slow.dataWait)
        verdict.details.push_back(fmt::format("It waited {} for data.", formatDuration(*slow.dataWait)));
    if (!slow.dataWait && words.recording.stacks.empty())
        verdict.details.emplace_back(
            "It may be an evaluation, a save or the collector, which cannot be told without stacks.");
    if (!slow.wasSampled) {
        if (slow.site) verdict.message += fmt::format(" Once late, it stood at {}.", words.site(*slow.site));
        verdict.details.emplace_back("That step was timed but not sampled, so it may also be an evaluation.");
        verdict.remedy = fmt::format("{}To see such a step's operators, record without --budget.",
                                     slow.site ? "Look there for logging, I/O or a wait. " : "");
        return verdict;
    }
    if (slow.site) verdict.message += fmt::format(" Most of the delay was at {}.", words.site(*slow.site));
    verdict.remedy =
        slow.dataWait ? words.remedy("data_stalls")
        : slow.site   ? "Look there for logging, I/O or a wait."
                      : "Open that step in the timeline, and look for logging, I/O or an allocation retry.";
    return verdict;
}

} // namespace vramscope
