#include "core/base/cgroup.h"

#include <filesystem>
#include <fstream>

#include "core/base/text.h"

namespace vramscope {

std::optional<std::size_t> cgroupMemoryLimit(const std::string& root) {
    std::optional<std::size_t> lowest;
    std::ifstream groups(root + "/proc/self/cgroup");
    // A line is NUMBER:CONTROLLERS:PATH, and version 2 names no controllers.
    for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                                std::getline(groups, controllers, ':') &&
                                                std::getline(groups, path);) {
        if (!controllers.empty() && !contains("," + controllers + ",", ",memory,")) continue;
        const std::filesystem::path mount = std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
        // In a container, the path may be the host's while the mount starts at the container's own group.
        for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
            // No limit is "max" in version 2, and a huge number in version 1.
            if (std::size_t bytes = 0;
                std::ifstream(mount / group /
                              (controllers.empty() ? "memory.max" : "memory.limit_in_bytes")) >>
                bytes)
                lowest = std::min(lowest.value_or(bytes), bytes);
            if (group.empty()) break;
        }
    }
    return lowest;
}

} // namespace vramscope
