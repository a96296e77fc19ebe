#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace vramscope {

struct CgroupMemory {
    std::int64_t limit = 0, used = 0;
    std::int64_t fileCache = 0; // The part of `used` that the kernel can take back.
};

/// Of a process's cgroup and those above it, in version 1 or 2: the one with the lowest limit. Nothing if
/// none has one. `process` is a pid or "self". `root` goes before /proc and /sys.
std::optional<CgroupMemory> cgroupMemory(const std::string& process, const std::string& root = {});

} // namespace vramscope
