#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

/// Tensors that only the traceback of a stored exception holds, as after a failed cell of a notebook.
struct StoredException : Finding {
    OwnerId largest;
    std::int64_t bytes = 0, allocated = 0;

    static std::vector<StoredException> find(Examination& exam);
};

} // namespace vramscope
