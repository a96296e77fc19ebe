#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// The device was full, and the allocator gave back its cache and then succeeded.
struct Retries : Finding {
    std::int64_t count = 0;
    bool isCounted = false; // By PyTorch. Otherwise it is the number of releases that a request set off.
    std::optional<std::int64_t> firstReleased;
    SettingAdvice advice;

    static std::vector<Retries> find(Examination& exam);
};

} // namespace vramscope
