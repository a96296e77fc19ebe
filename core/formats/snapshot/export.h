#pragma once

#include "core/base/progress.h"
#include "core/store/recording.h"

namespace vramscope::snapshot {

/// Writes the recording's memory as PyTorch's `_dump_snapshot` would. Returns what the user should know about
/// the result. Throws Error if the recording has no blocks with addresses.
std::vector<std::string> save(const Recording& recording, const std::string& path, Progress& progress);

} // namespace vramscope::snapshot
