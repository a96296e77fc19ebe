#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// Blocks were freed, but could not be reused while another stream still used them.
struct HeldFrees : Finding {
    std::int64_t held = 0; // At most, at one time.

    static std::vector<HeldFrees> find(Examination& exam);
};

} // namespace vramscope
