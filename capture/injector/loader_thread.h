#pragma once

#include <sys/types.h>

#include <string>

namespace vramscope::injector {

/// Makes the process start a thread that loads `library` and calls its function `entry`, and waits for that.
/// The process is only stopped for starting the thread. `library` is a path as the process sees it.
void loadInProcess(pid_t pid, const std::string& library, const std::string& entry);

} // namespace vramscope::injector
