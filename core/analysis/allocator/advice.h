// Tries the settings that people are usually told to try, and keeps to what the replays show.
#pragma once

#include "core/analysis/allocator/what_if.h"

namespace vramscope {

struct Advice {
    /// The job's own settings come first.
    std::vector<Prediction> trials;
    /// The best of those that clearly help: with fewer OOMs, half the retries, or a tenth less reserved.
    std::optional<std::size_t> best;
};

Advice adviceFrom(const WhatIf& whatIf);

} // namespace vramscope
