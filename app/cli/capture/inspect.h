#pragma once

#include "capture/host/session/capture_options.h"

namespace vramscope::cli {

/// Without a duration it takes up to ten seconds. Without an output path it keeps no file. Returns the exit
/// status, or throws Error for status 1.
int inspect(pid_t pid, CaptureOptions options, bool asJson, bool showsAllThreads);

} // namespace vramscope::cli
