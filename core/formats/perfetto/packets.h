// Reads the packets of a Perfetto trace, as PyTorch's Cuspy back end writes them.
#pragma once

#include <deque>

#include "core/formats/io/input.h"
#include "core/formats/io/unread.h"
#include "core/formats/perfetto/slices.h"

namespace vramscope::perfetto {

/// The trace's content, spelled as in PyTorch's JSON export, which has the same names and arguments.
struct Content {
    struct Track {
        std::int64_t pid = 0, tid = 0;
        std::string name;
        std::uint64_t parent = 0;
        bool isThread = false;
        std::vector<Edge> edges; // In the order of the file.
    };

    std::map<std::uint64_t, Track> tracks;
    /// For each slice: its name, category and arguments, as JSON members.
    std::deque<std::string> slices;
    std::deque<std::string> gpuEvents; // Whole JSON objects.
    std::string rootKeys;              // JSON members, each after a comma.
    bool isPyTorchs = false, isCutShort = false;
};

bool startsTrace(std::string_view start);
/// Throws Unreadable.
Content readPackets(Input& input, Unread& unread);
/// The `ts` and `dur` members of an event, exact to the nanosecond.
std::string timeMembers(std::uint64_t start, std::uint64_t duration);

} // namespace vramscope::perfetto
