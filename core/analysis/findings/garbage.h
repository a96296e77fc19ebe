#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// Tensors that only dead reference cycles hold.
struct Garbage : Finding {
    CensusId census; // The one that found the most.
    OwnerId largest;
    std::int64_t bytes = 0, tensors = 0, allocated = 0;
    std::optional<Leak> growth;

    static std::vector<Garbage> find(Examination& exam);
};

} // namespace vramscope
