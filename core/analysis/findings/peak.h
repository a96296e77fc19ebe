#pragma once

#include "core/analysis/findings/relief.h"

namespace vramscope {

/// What holds the memory at its peak. Every memory space has a peak, so this finding only informs.
struct Peak : Finding {
    std::optional<PhaseKind> phase;
    std::optional<StageKind> stage;
    std::optional<std::size_t> step;
    bool isEstimate = false;
    std::int64_t bytesOfSite = 0;
    Relief relief;
    std::optional<plan::Outcome> relieved; // By the usual change for that, if it helps.

    static std::vector<Peak> find(Examination& exam);
};

} // namespace vramscope
