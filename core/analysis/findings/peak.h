#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// What holds the most allocated bytes. Every memory space has one, so it is no trouble.
struct Peak : Finding {
    std::optional<PhaseKind> phase;
    std::optional<std::size_t> step;
    bool isEstimate = false;
    std::int64_t bytesOfSite = 0;
    std::vector<Holder> categories;

    static std::vector<Peak> find(Examination& exam);
};

} // namespace vramscope
