// Gives an OOM its cause. Four things can take room that tensors in use do not need: a leak, holes, a private
// pool's cache, and memory outside PyTorch. The cause is the largest of them that is more than a trifle, and
// whose room would have been enough. If there is none, the device is too small.
#pragma once

#include "core/analysis/findings/examination.h"
#include "core/analysis/findings/leaks.h"

namespace vramscope {

/// `leaks` are those before the OOM.
Finding explainOom(Examination& examination, MemoryEventId oom, const std::vector<Leak>& leaks);

/// As in JSON: "private_pool".
const char* causeName(OomCause cause);

} // namespace vramscope
