#pragma once

#include "capture/host/session/capture_options.h"

namespace vramscope::cli::top {

/// The budget of `top`, in per cent, unless it is given another. It is often left running.
inline constexpr double kUsualBudget = 5;

/// `vramscope top`. With a pid of 0, it starts from the list of jobs. Throws Error.
int run(const std::string& host, pid_t pid, const CaptureOptions& options);

} // namespace vramscope::cli::top
