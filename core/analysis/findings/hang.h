#pragma once

#include "core/analysis/findings/finding.h"
#include "core/analysis/hangs/job_hang.h"

namespace vramscope {

/// The process has made no progress for far longer than usual, in the middle of its work.
struct Hang : Finding {
    JobHang job;

    static std::vector<Hang> find(const Recording& recording);
};

} // namespace vramscope
