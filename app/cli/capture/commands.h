// The commands that capture. Each returns the exit status, or throws Error for status 1.
#pragma once

#include "app/cli/capture/request.h"

namespace vramscope::cli {

/// `host` is empty for this machine.
int attach(const std::string& host, pid_t pid, const CaptureRequest& request);
int record(const std::vector<std::string>& command, const CaptureRequest& request);
/// The far end of an attach through ssh.
int stream(pid_t pid, CaptureOptions options);
int processes(const std::string& host);

void sayNothingWasRecorded(const CaptureRequest& request);

} // namespace vramscope::cli
