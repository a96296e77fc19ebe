#include <fmt/core.h>

#include "core/analysis/query/sampling.h"
#include "core/present/findings/wording.h"

namespace vramscope {
namespace {

std::string atSite(const Wording& words, const Finding& finding) {
    return finding.site && finding.site->frame ? " at " + words.site(*finding.site) : "";
}

} // namespace

Verdict word(const Wording& words, const Recompiles& recompiles) {
    Verdict verdict = startVerdict(recompiles, "recompile", "Recompilation");
    const bool isOnce = recompiles.count == 1;
    verdict.message =
        fmt::format("torch.compile compiled the code{} again {}{}, which took {}: {} of the time.",
                    atSite(words, recompiles), isOnce ? "once" : formatCount(recompiles.count, "time"),
                    recompiles.lastStep ? fmt::format(", {}in step {}", isOnce ? "" : "last ",
                                                      stepNumber(words.recording, *recompiles.lastStep))
                                        : "",
                    formatDuration(recompiles.lost), shareOf(recompiles.lost, recompiles.measured));
    verdict.details.emplace_back(
        isOnce ? "That does no harm unless it happens again."
               : "Past its recompile_limit, PyTorch gives up and runs that code uncompiled.");
    verdict.remedy = words.remedy("recompile");
    verdict.figures.emplace_back("count", recompiles.count);
    return verdict;
}

Verdict word(const Wording& words, const CollectorPauses& pauses) {
    Verdict verdict = startVerdict(pauses, "gc_pause", "Collector pauses");
    verdict.message = fmt::format("Python's collector stops the job for {}{}.", costOf(pauses),
                                  pauses.areFromOneLine ? ", mostly" + atSite(words, pauses) : "");
    verdict.details.push_back(fmt::format("The longest of {} took {}.", formatCount(pauses.count, "pause"),
                                          formatDuration(pauses.range->duration())));
    verdict.remedy = words.remedy("collector");
    verdict.figures.emplace_back("count", pauses.count);
    return verdict;
}

Verdict word(const Wording& words, const FrequentSaves& saves) {
    Verdict verdict = startVerdict(saves, "saving", "Frequent checkpoints");
    verdict.message = fmt::format("Saving {} in {} takes {}.", formatCount(saves.count, "checkpoint"),
                                  formatCount(std::max(saves.steps, saves.count), "step"), costOf(saves));
    verdict.details.push_back(
        fmt::format("The longest took {}{}.", formatDuration(saves.range->duration()), atSite(words, saves)));
    verdict.remedy = words.remedy("saving");
    verdict.figures.emplace_back("count", saves.count);
    return verdict;
}

} // namespace vramscope
