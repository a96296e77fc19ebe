// Reduces events to pixel columns. The work depends on the number of columns, hardly on the number of events.
// `edges` are the times between columns, so column x is from edges[x] up to edges[x + 1].
#pragma once

#include <span>

#include "core/analysis/selection.h"
#include "core/store/recording.h"

namespace vramscope {

/// Every value that the totals took in each column. All unknown outside the recording.
std::vector<TotalsExtent> sampleMemory(const DeviceMemory& memory, std::span<const Timestamp> edges,
                                       Timestamp end);

/// The event with the most allocated bytes in `range`, or else the last before it.
MemoryEventId highestEventIn(const DeviceMemory& memory, TimeRange range);

/// A lane of slices or of GPU work, seen alike.
class LaneView {
public:
    LaneView(const Recording& recording, TrackId track, std::size_t lane)
        : LaneView(recording, track, recording.lanes[track.index()][lane]) {}
    /// Of some of one lane's items.
    LaneView(const Recording& recording, TrackId track, const Lane& items)
        : recording_(recording),
          items_(items),
          isStream_(recording.tracks[track].kind == TrackKind::Stream) {}

    std::size_t size() const { return items_.size(); }
    TimeRange rangeOf(std::size_t position) const { return rangeOfItem(items_[position]); }
    Selection at(std::size_t position) const;
    StringId nameOf(std::size_t position) const;
    /// The first item from `atLeast` on that has not ended before `time`.
    std::size_t firstReaching(Timestamp time, std::size_t atLeast = 0) const;

private:
    TimeRange rangeOfItem(std::uint32_t item) const;

    const Recording& recording_;
    const Lane& items_;
    bool isStream_;
};

struct LaneRun {
    int firstColumn, lastColumn;
    std::size_t position; // In the lane.
};

/// Runs do not overlap, and every column that an item touches is in one. Of items that share a column, the
/// first wins.
std::vector<LaneRun> sampleLane(const LaneView& lane, std::span<const Timestamp> edges);

} // namespace vramscope
