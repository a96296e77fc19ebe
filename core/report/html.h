#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// One self-contained page. A long recording is thinned to keep it small, and the page says so.
std::string htmlReport(const Recording& recording, const Recording* earlierRun = nullptr);

} // namespace vramscope
