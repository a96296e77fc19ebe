#include "core/analysis/findings/hang.h"

namespace vramscope {

std::vector<Hang> Hang::find(const Recording& recording) {
    const std::optional<Standing> standing = standingOf(recording);
    std::optional<JobHang> hang = standing ? hangOf({&*standing}) : std::nullopt;
    if (!hang) return {};
    return {{{.time = standing->time}, std::move(*hang)}};
}

} // namespace vramscope
