// Perfetto writes a slice as two events, and an end does not say what it ends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace vramscope::perfetto {

struct Edge {
    static constexpr std::size_t kEnd = SIZE_MAX;

    std::uint64_t time;
    std::size_t slice; // The one that begins here, or kEnd.

    bool isEnd() const { return slice == kEnd; }
};

struct PairedSlice {
    std::size_t slice;
    std::uint64_t start, end;
};

/// Takes one track's edges in the order of the file. Those that have no partner are left out.
std::vector<PairedSlice> pairEdges(std::span<Edge> edges);

} // namespace vramscope::perfetto
