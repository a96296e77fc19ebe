#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const Garbage& garbage) {
    Verdict verdict = startVerdict(garbage, "garbage", "Garbage");
    verdict.owner = words.recording.text(words.recording.owners[garbage.largest].path);
    verdict.message =
        fmt::format("Dead reference cycles held {} on {}, {} of all tensors.", formatBytes(garbage.bytes),
                    words.space(garbage), shareOf(garbage.bytes, garbage.allocated));
    if (garbage.growth)
        verdict.message += fmt::format(" {} adds {} each {}, until Python's collector next runs.",
                                       words.site(garbage.growth->site),
                                       formatBytes(garbage.growth->bytesPerStep), roundNoun(*garbage.growth));
    verdict.details.push_back(
        fmt::format("Most of the {} are in {}.", formatCount(garbage.tensors, "tensor"), *verdict.owner));
    verdict.remedy = kRemedyForGarbage;
    verdict.figures = {{"garbage_bytes", garbage.bytes},
                       {"bytes_per_step", garbage.growth ? garbage.growth->bytesPerStep : kUnknown}};
    verdict.view = Verdict::View::Owners;
    verdict.spansRecording = garbage.growth.has_value();
    return verdict;
}

} // namespace vramscope
