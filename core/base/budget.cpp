#include "core/base/budget.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "core/base/cgroup.h"

namespace vramscope::budget {
namespace {

std::string_view setting() {
    const char* text = std::getenv("VRAMSCOPE_MEMORY_MIB");
    return text != nullptr ? text : "";
}

/// The budget that the setting gives, or 0 if it gives none.
std::size_t chosen() {
    const std::string_view text = setting();
    std::uint32_t mebibytes = 0;
    const char* end = std::from_chars(text.begin(), text.end(), mebibytes).ptr;
    return end == text.end() ? std::size_t{mebibytes} << 20 : 0;
}

std::size_t usable() {
    static const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    static const std::optional<CgroupMemory> group = cgroupMemory("self");
    const std::size_t bytes = group ? std::min(machine, static_cast<std::size_t>(group->limit)) : machine;
    return bytes;
}

/// For a capture and the caches. In a container, the job shares the limit and needs most of it.
std::size_t whole() {
    static const std::size_t bytes = chosen() != 0 ? chosen() : std::min(std::size_t{1} << 30, usable() / 4);
    return bytes;
}

/// For work that the user waits for.
std::size_t generous() {
    static const std::size_t bytes = chosen() != 0 ? chosen() : usable();
    return bytes / 4;
}

} // namespace

bool isSettingIgnored() {
    return !setting().empty() && chosen() == 0;
}

std::size_t keptOfCapture() {
    return whole() / 4;
}

std::size_t keptOfFile() {
    return generous();
}

std::size_t pageCache() {
    return whole() / 2;
}

std::size_t sketchCache() {
    return whole() / 4;
}

std::size_t eventsAtOnce(bool isLive) {
    constexpr std::size_t kBytesEach = 64;
    constexpr std::size_t kFewest = 1'000'000;
    return std::max(kFewest, (isLive ? whole() / 4 : generous()) / kBytesEach);
}

} // namespace vramscope::budget
