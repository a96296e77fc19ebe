#pragma once

#include "core/base/progress.h"
#include "core/store/recording.h"

namespace vramscope::trace {

/// Writes Chrome trace JSON in torch.profiler's vocabulary, gzipped if the name ends in ".gz".
void save(const Recording& recording, const std::string& path, Progress& progress);

} // namespace vramscope::trace
