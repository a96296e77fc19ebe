// How much memory recordings may take. VRAMSCOPE_MEMORY_MIB sets it. Otherwise it follows from the machine's
// memory or the cgroup's limit.
#pragma once

#include <cstddef>

namespace vramscope::budget {

/// Whether VRAMSCOPE_MEMORY_MIB is set to something other than a positive whole number.
bool isSettingIgnored();

/// For the first events of a recording, which stay in memory. The rest are read back from its file.
std::size_t keptOfCapture();
std::size_t keptOfFile();
/// For all the recordings of this process together.
std::size_t pageCache();
std::size_t sketchCache();
/// The most events for an analysis that keeps some data for each event. The limit is lower in a live capture,
/// where the job needs the memory.
std::size_t eventsAtOnce(bool isLive = false);

} // namespace vramscope::budget
