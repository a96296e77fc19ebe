#pragma once

namespace vramscope::injector {

/// How vramscope-inject ends. On failure it prints the cause to standard error.
enum ExitStatus : int { kLoaded = 0, kFailed = 1, kWrongUsage = 2, kNotPermitted = 4 };

} // namespace vramscope::injector
