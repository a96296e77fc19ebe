#include "core/base/cgroup.h"

#include <filesystem>
#include <fstream>

#include "core/base/text.h"

namespace vramscope {
namespace {

std::optional<CgroupMemory> readGroup(const std::filesystem::path& folder, bool isVersion2) {
    CgroupMemory memory;
    // No limit is "max" in version 2, and a huge number in version 1.
    if (!(std::ifstream(folder / (isVersion2 ? "memory.max" : "memory.limit_in_bytes")) >> memory.limit))
        return std::nullopt;
    std::ifstream(folder / (isVersion2 ? "memory.current" : "memory.usage_in_bytes")) >> memory.used;
    std::ifstream statistics(folder / "memory.stat");
    std::string name;
    for (std::int64_t bytes = 0; statistics >> name >> bytes;) {
        if (name == (isVersion2 ? "file" : "total_cache")) memory.fileCache += bytes;
        if (name == (isVersion2 ? "shmem" : "total_shmem")) memory.fileCache -= bytes;
    }
    memory.fileCache = std::max<std::int64_t>(0, std::min(memory.fileCache, memory.used));
    return memory;
}

} // namespace

std::optional<CgroupMemory> cgroupMemory(const std::string& process, const std::string& root) {
    std::optional<CgroupMemory> lowest;
    std::ifstream groups(root + "/proc/" + process + "/cgroup");
    // A line is NUMBER:CONTROLLERS:PATH, and version 2 names no controllers.
    for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                                std::getline(groups, controllers, ':') &&
                                                std::getline(groups, path);) {
        if (!controllers.empty() && !contains("," + controllers + ",", ",memory,")) continue;
        const std::filesystem::path mount = std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
        // In a container, the path may be the host's while the mount starts at the container's own group.
        for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
            const auto memory = readGroup(mount / group, controllers.empty());
            if (memory && (!lowest || memory->limit < lowest->limit)) lowest = memory;
            if (group.empty()) break;
        }
    }
    return lowest;
}

} // namespace vramscope
