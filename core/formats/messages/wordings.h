// What PyTorch prints when memory runs out, in each of its versions and back ends, and in memory_summary().
#pragma once

#include <optional>
#include <string_view>

#include "core/store/tables/memory_report.h"

namespace vramscope::messages {

struct Message {
    DeviceKind kind = DeviceKind::Cuda;
    std::int64_t device = 0, capacity = kUnknown, retries = kUnknown;
    MemoryTotals totals, peaks;
    MemoryReport report;
};

/// Where in a line a message may start, from `from` on.
std::size_t findMarker(std::string_view line, std::size_t from);

/// For the text from a marker on.
bool startsSummary(std::string_view text);

/// `before` is the line up to the marker, and `text` all from it on, for as far as a message can reach.
/// Nothing if it only speaks of running out of memory, as a line of source code may.
std::optional<Message> parseMessage(std::string_view before, std::string_view text);

} // namespace vramscope::messages
