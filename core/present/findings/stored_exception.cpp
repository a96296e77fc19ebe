#include <fmt/core.h>

#include "core/present/findings/wording.h"

namespace vramscope {

Verdict word(const Wording& words, const StoredException& found) {
    Verdict verdict = startVerdict(found, "stored_exception", "Stored exception");
    verdict.owner = words.recording.text(words.recording.owners[found.largest].path);
    verdict.message = fmt::format("An exception's traceback holds {} on {}, {} of all tensors, chiefly {}.",
                                  formatBytes(found.bytes), words.space(found),
                                  shareOf(found.bytes, found.allocated), *verdict.owner);
    verdict.remedy = verdict.owner->starts_with("sys.last_")
                         ? "Call traceback.clear_frames(sys.last_traceback)."
                         : kRemedyForException;
    verdict.figures = {{"held_bytes", found.bytes}};
    verdict.view = Verdict::View::Owners;
    return verdict;
}

} // namespace vramscope
