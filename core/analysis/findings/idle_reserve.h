#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// PyTorch reserved far more than tensors ever held.
struct IdleReserve : Finding {
    std::int64_t idle = 0;
    std::int64_t pooled = 0; // Free bytes in private pools.
    std::int64_t pinned = 0; // Free bytes in segments that small blocks pin.
    bool predatesRecording = false;
    SettingAdvice advice;

    static std::vector<IdleReserve> find(Examination& exam);
};

} // namespace vramscope
