// The commands of `vramscope`. Each returns the exit status, or throws Error for status 1.
#pragma once

#include <string>
#include <vector>

#include "capture/host/session.h"

namespace vramscope::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

int attach(pid_t pid, const CaptureOptions& options);
int record(const std::vector<std::string>& command, const CaptureOptions& options);
int summary(const std::string& path, std::size_t topRows, bool asJson);
int report(const std::string& path, const std::string& output);
int doctor(std::optional<pid_t> pid);

/// Becomes vramscope-gui.
[[noreturn]] void openWindow(std::vector<std::string> arguments);
[[noreturn]] void runWindowProgram(std::vector<std::string> arguments);

/// To standard error. The text may come from a job, so control characters are replaced.
void say(const std::string& text);
void sayWarnings(const Recording& recording);

} // namespace vramscope::cli
