#pragma once

#include <optional>
#include <string>

namespace vramscope {

/// The lowest memory limit of this process's cgroup and those above it, in version 1 or 2. Nothing if there
/// is none. `root` goes before /proc and /sys.
std::optional<std::size_t> cgroupMemoryLimit(const std::string& root = {});

} // namespace vramscope
