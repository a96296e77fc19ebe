#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// The device was full, and the allocator gave back its cache and then succeeded.
struct Retries : Finding {
    std::int64_t count = 0;
    /// `count` is PyTorch's own. Otherwise it is how often a request made the allocator release segments.
    bool isCounted = false;
    std::optional<std::int64_t> firstReleased;
    SettingAdvice advice;

    static std::vector<Retries> find(Examination& exam);
};

} // namespace vramscope
