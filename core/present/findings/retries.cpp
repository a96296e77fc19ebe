#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const Retries& retries) {
    Verdict verdict = startVerdict(retries, "retries", "Allocation retries");
    verdict.message = fmt::format(
        "{} was full {}, so the allocator waited for the GPU, gave back its cache and tried again. That "
        "costs time, and an OOM is near.",
        words.space(retries), retries.count == 1 ? "once" : formatCount(retries.count, "time"));
    if (!retries.isCounted)
        verdict.details.emplace_back(
            "The file has no counter, so this counts the releases that a request set off.");
    if (retries.firstReleased)
        verdict.details.push_back(fmt::format("The first time, at {}, it gave back {}.",
                                              momentLabel(words.recording, retries.time),
                                              formatBytes(*retries.firstReleased)));
    verdict.figures = {{"retries", retries.count}};
    words.recommend(verdict, retries.advice,
                    "Lower the peak, or pad batches to a few sizes so that cached blocks fit again.");
    return verdict;
}

} // namespace vramscope
