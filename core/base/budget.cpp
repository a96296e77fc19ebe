#include "core/base/budget.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/cgroup.h"

namespace vramscope::budget {
namespace {

/// The budget that VRAMSCOPE_MEMORY_MIB gives, or 0 if it is not set.
std::size_t chosen() {
    const char* text = std::getenv("VRAMSCOPE_MEMORY_MIB");
    const unsigned long mebibytes = text != nullptr ? std::strtoul(text, nullptr, 10) : 0;
    return mebibytes < std::size_t{1} << 30 ? mebibytes << 20 : 0;
}

std::size_t usable() {
    static const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    static const std::size_t bytes = std::min(machine, cgroupMemoryLimit().value_or(machine));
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
