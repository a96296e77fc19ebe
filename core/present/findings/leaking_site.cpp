#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const LeakingSite& finding) {
    constexpr std::int64_t kGiB = 1 << 30;
    constexpr std::int64_t kVisibleFromOneIn = 10; // Of the plot's height.
    const Leak& leak = finding.leak;
    const char* round = roundNoun(leak);
    Verdict verdict = startVerdict(finding, "leak", "Leak");
    verdict.message = fmt::format("{} keeps {} more on {} each {}.", words.site(leak.site),
                                  formatBytes(leak.bytesPerStep), words.space(finding), round);
    verdict.details.push_back(fmt::format("It grew for {} with no sign of stopping, to {}.",
                                          formatCount(static_cast<std::int64_t>(leak.steps), round),
                                          formatBytes(leak.bytes)));
    if (finding.filledDevice) {
        verdict.message += " It has filled the device.";
    } else if (finding.stepsLeft) {
        verdict.message += *finding.stepsLeft == 0 ? fmt::format(" The device fills in the next {}.", round)
                                                   : fmt::format(" The device fills in about {}.",
                                                                 formatCount(*finding.stepsLeft, round));
    } else if (!finding.space.isHost()) {
        verdict.details.push_back(
            fmt::format("That is 1 GiB every {}. The file does not give the device's size.",
                        formatCount(std::max<std::int64_t>(1, kGiB / leak.bytesPerStep), round)));
    }
    verdict.remedy = leak.regrows ? "A tensor is rebuilt larger each time, as by torch.cat. Move its parts "
                                    "to the CPU, or keep a running total."
                                  : "Find the list, dict or autograd graph that keeps these tensors. Keep "
                                    ".item() or .detach().cpu() instead, or bound it.";
    if (!finding.filledDevice)
        verdict.remedy += " If it is a cache that is still filling, a longer recording will show that.";
    verdict.figures = {{"bytes_per_step", leak.bytesPerStep},
                       {"leaked_bytes", leak.bytes},
                       {"steps_until_full", finding.filledDevice ? 0 : finding.stepsLeft.value_or(kUnknown)}};
    verdict.spansRecording = true;
    verdict.showsSiteAlone =
        leak.site.frame && leak.bytes < words.memory(finding).peak.allocated / kVisibleFromOneIn;
    return verdict;
}

} // namespace vramscope
