#include "core/analysis/samplers.h"

namespace vramscope {

std::vector<TotalsExtent> sampleMemory(const DeviceMemory& memory, std::span<const Timestamp> edges,
                                       Timestamp end) {
    std::vector<TotalsExtent> columns(edges.size() - 1);
    std::size_t first = memory.eventsBefore(edges.front());
    for (std::size_t x = 0; x < columns.size() && edges[x] <= end; ++x) {
        const bool isLast = x + 1 == columns.size();
        const std::size_t last = memory.eventsBefore(edges[x + 1] + (isLast ? 1 : 0), first);
        // The event before the column gives the value that it starts with.
        if (last > 0) columns[x] = memory.pyramid.extent(memory.events, first > 0 ? first - 1 : 0, last);
        first = last;
    }
    return columns;
}

MemoryEventId highestEventIn(const DeviceMemory& memory, TimeRange range) {
    std::size_t first = memory.eventsBefore(range.start);
    std::size_t last = memory.eventsBefore(range.end + 1, first);
    if (first == last) return first > 0 ? MemoryEventId(first - 1) : MemoryEventId();
    const std::int64_t highest = memory.pyramid.extent(memory.events, first, last).high.allocated;
    while (last - first > 1) {
        const std::size_t middle = first + (last - first) / 2;
        (memory.pyramid.extent(memory.events, first, middle).high.allocated == highest ? last : first) =
            middle;
    }
    return MemoryEventId(first);
}

TimeRange LaneView::rangeOfItem(std::uint32_t item) const {
    if (!isStream_) return recording_.rangeOf(SliceId(item));
    return {recording_.gpuWork[item].start, recording_.gpuWork[item].end};
}

Selection LaneView::at(std::size_t position) const {
    return isStream_ ? Selection(GpuWorkId(items_[position])) : Selection(SliceId(items_[position]));
}

StringId LaneView::nameOf(std::size_t position) const {
    return isStream_ ? recording_.gpuWork[items_[position]].name : recording_.slices[items_[position]].name;
}

std::size_t LaneView::firstReaching(Timestamp time, std::size_t atLeast) const {
    return items_.partitionPoint([&](std::uint32_t item) { return rangeOfItem(item).end < time; }, atLeast);
}

std::vector<LaneRun> sampleLane(const LaneView& lane, std::span<const Timestamp> edges) {
    const int columns = static_cast<int>(edges.size()) - 1;
    const auto columnOf = [&](Timestamp time, int from) {
        return static_cast<int>(std::upper_bound(edges.begin() + from + 1, edges.end() - 1, time) -
                                edges.begin()) -
               1;
    };
    std::vector<LaneRun> runs;
    std::size_t position = 0;
    for (int next = 0; next < columns; next = runs.back().lastColumn + 1) {
        position = lane.firstReaching(edges[next], position);
        if (position == lane.size() || lane.rangeOf(position).start > edges.back()) break;
        const TimeRange range = lane.rangeOf(position);
        const int first = columnOf(range.start, next);
        runs.push_back({first, columnOf(range.end, first), position++});
    }
    return runs;
}

} // namespace vramscope
