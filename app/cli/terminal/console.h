#pragma once

#include "core/store/recording.h"

namespace vramscope::cli {

// Exit statuses.
inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kAboveLimit = 3;
inline constexpr int kCancelled = 130; // As a shell reports Ctrl-C.

// Messages go to standard error. Their text may come from a job, so control characters are replaced.

/// Whether a program reads the messages, which it says with VRAMSCOPE_MESSAGES=json. Each is then one line,
/// such as {"level":"info","text":"wrote out.vrs"}.
bool messagesAreJson();
/// Says that something went wrong. Its level is "warning".
void say(const std::string& text);
/// Says how the work goes. Its level is "info".
void inform(const std::string& text);
/// Says what the user should know about a result, after "note: ". Its level is "info".
void note(const std::string& text);
void sayWarnings(const Recording& recording);

} // namespace vramscope::cli
