#pragma once

#include "core/store/recording.h"

namespace vramscope::cli {

// Exit statuses.
inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kAboveLimit = 3;
inline constexpr int kCancelled = 130; // As a shell reports Ctrl-C.

/// To standard error. The text may come from a job, so control characters are replaced.
void say(const std::string& text);
void sayWarnings(const Recording& recording);

} // namespace vramscope::cli
