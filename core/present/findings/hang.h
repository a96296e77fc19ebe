#pragma once

#include "core/analysis/hangs/job_hang.h"
#include "core/present/findings/verdict.h"

namespace vramscope {

/// It needs no recording, since it may be of several.
Verdict verdictOn(const JobHang& hang);

} // namespace vramscope
