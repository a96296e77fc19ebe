#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const PageableCopies& copies) {
    Verdict verdict = startVerdict(copies, "pageable_copies", "Pageable copies");
    verdict.figures.insert(verdict.figures.end(), {{"count", copies.count}, {"copied_bytes", copies.bytes}});
    verdict.message = fmt::format("{} copies to or from host memory that is not pinned for {}: {} in all.",
                                  words.space(copies), costOf(copies), formatBytes(copies.bytes));
    if (copies.site)
        verdict.details.push_back(fmt::format("The longest copy comes from {}.", words.site(*copies.site)));
    verdict.remedy =
        "Such a copy is slower, and blocks the CPU. Use pin_memory=True or a pinned buffer, and copy with "
        "non_blocking=True.";
    return verdict;
}

Verdict word(const Wording& words, const Throttling& found) {
    Verdict verdict = startVerdict(found, "throttling", "Throttled GPU");
    verdict.figures.insert(verdict.figures.end(),
                           {{"clock_mhz", found.clock}, {"top_clock_mhz", found.topClock}});
    verdict.message = fmt::format("{} runs at {} MHz of {}, because of {}. That costs up to {}.",
                                  words.space(found), formatCount(found.clock), formatCount(found.topClock),
                                  throttlesLabel(found.throttles), costOf(found));
    const bool isFault = (found.throttles & (DeviceCounters::Heat | DeviceCounters::Hardware)) != 0;
    verdict.remedy = isFault
                         ? "Have its cooling and its power supply checked, or move the job to another GPU."
                         : "A GPU under full load often meets its limit. nvidia-smi -q -d POWER,CLOCK shows "
                           "whether that is set below the default.";
    if (!isFault) verdict.weight = Verdict::Weight::Information;
    return verdict;
}

Verdict word(const Wording& words, const CostlyGraphOperator& found) {
    Verdict verdict = startVerdict(found, "graph_operator", "Inside CUDA graphs");
    verdict.weight = Verdict::Weight::Information;
    verdict.message = fmt::format("Replays of {}{} take {}.", words.recording.text(found.name),
                                  found.site ? " from " + words.site(*found.site) : "", costOf(found));
    verdict.remedy =
        "A graph saves only the launches. To gain more, make that operator's kernels faster, or fuse them.";
    return verdict;
}

} // namespace vramscope
