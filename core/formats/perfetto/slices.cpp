#include "core/formats/perfetto/slices.h"

#include <algorithm>

namespace vramscope::perfetto {
namespace {

/// PyTorch writes all the begins of a kind, and then their ends in the same order. That is exact even where
/// slices touch or overlap. It shows in ends that are not in order of time.
bool pairInTurn(std::span<const Edge> edges, std::vector<PairedSlice>& slices) {
    const std::span begins = edges.first(edges.size() / 2), ends = edges.subspan(edges.size() / 2);
    const auto fits = [](const Edge& begin, const Edge& end) {
        return !begin.isEnd() && end.isEnd() && begin.time <= end.time;
    };
    if (std::ranges::is_sorted(ends, {}, &Edge::time) || !std::ranges::equal(begins, ends, fits))
        return false;
    for (std::size_t i = 0; i < begins.size(); ++i)
        slices.push_back({begins[i].slice, begins[i].time, ends[i].time});
    return true;
}

/// Perfetto's own rule: in order of time, an end closes the innermost slice.
void pairByNesting(std::span<Edge> edges, std::vector<PairedSlice>& slices) {
    const bool isSorted = std::ranges::is_sorted(edges, {}, &Edge::time);
    if (!isSorted)
        std::ranges::stable_sort(edges, {},
                                 [](const Edge& edge) { return std::pair(edge.time, !edge.isEnd()); });
    std::vector<Edge> open;
    std::uint64_t earlyEnds = 0,
                  earlyTime = 0; // Those of slices with no length have been sorted before them.
    for (const Edge& edge : edges) {
        if (edge.time != earlyTime) earlyEnds = 0;
        if (!edge.isEnd() && earlyEnds > 0) {
            --earlyEnds;
            slices.push_back({edge.slice, edge.time, edge.time});
        } else if (!edge.isEnd()) {
            open.push_back(edge);
        } else if (!open.empty()) {
            slices.push_back({open.back().slice, open.back().time, edge.time});
            open.pop_back();
        } else if (!isSorted) {
            ++earlyEnds;
            earlyTime = edge.time;
        }
    }
}

} // namespace

std::vector<PairedSlice> pairEdges(std::span<Edge> edges) {
    std::vector<PairedSlice> slices;
    // A stretch with as many ends as begins is paired by itself.
    std::int64_t depth = 0;
    for (std::size_t first = 0, last = 0; last < edges.size(); ++last) {
        depth = std::max<std::int64_t>(0, depth + (edges[last].isEnd() ? -1 : 1));
        if (depth != 0 && last + 1 < edges.size()) continue;
        const std::span stretch = edges.subspan(first, last + 1 - first);
        const bool isBalanced = depth == 0 && pairInTurn(stretch, slices);
        if (!isBalanced) pairByNesting(stretch, slices);
        first = last + 1;
    }
    return slices;
}

} // namespace vramscope::perfetto
