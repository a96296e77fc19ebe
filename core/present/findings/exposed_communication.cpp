#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const ExposedCommunication& exposed) {
    Verdict verdict = startVerdict(exposed, "communication", "Exposed communication");
    verdict.message = fmt::format("{} only communicates for {}; compute hides {} of the communication.",
                                  words.space(exposed), costOf(exposed),
                                  shareOf(exposed.hidden, exposed.lost + exposed.hidden));
    verdict.remedy =
        "A collective also lasts for as long as it waits for the slowest rank, so open the folder of all "
        "ranks first. Then overlap more, or send less.";
    return verdict;
}

} // namespace vramscope
