// Numbers and names as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.h"

namespace vramscope {

/// "1.50 GiB"
std::string formatBytes(std::int64_t bytes);
/// "412 ms"
std::string formatDuration(Duration duration);
/// "14.733935 s": fine enough to tell one call from the next.
std::string formatMoment(Timestamp time);
/// "1,350"
std::string formatCount(std::int64_t count);
/// "1 step", "2 steps"
std::string formatCount(std::int64_t count, std::string_view noun);

/// A kernel's name without its return type, namespaces and parameters.
std::string shortKernelName(std::string_view name);
/// Replaces control characters, so that a name cannot steer a terminal.
std::string printable(std::string_view text);
/// The words as one POSIX shell command.
std::string shellCommand(const std::vector<std::string>& words);

} // namespace vramscope
