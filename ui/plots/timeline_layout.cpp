#include "ui/plots/timeline_layout.h"

#include "core/analysis/labels.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

TimelineLayout::TimelineLayout(const Recording& recording, const std::set<TrackId>& expanded, int laneHeight)
    : laneHeight_(laneHeight) {
    constexpr int kGap = 6;
    height_ = kGap / 2;
    for (const TrackId track : tracksInDisplayOrder(recording)) {
        const std::size_t depth = recording.lanes[track.index()].size();
        const bool isExpanded = expanded.contains(track);
        const std::size_t lanes = isExpanded ? depth : std::min(depth, kCollapsedLanes);
        rows_.push_back(
            {track, qt(trackLabel(recording, track)), height_, lanes, depth > kCollapsedLanes, isExpanded});
        height_ += static_cast<int>(lanes) * laneHeight + kGap;
    }
}

const TimelineLayout::Row* TimelineLayout::rowAt(int y) const {
    const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const Row& row) {
        return y >= row.top && y < topOf(row, row.lanes);
    });
    return found != rows_.end() ? &*found : nullptr;
}

const TimelineLayout::Row* TimelineLayout::rowOf(TrackId track) const {
    const auto found =
        std::find_if(rows_.begin(), rows_.end(), [track](const Row& row) { return row.track == track; });
    return found != rows_.end() ? &*found : nullptr;
}

} // namespace vramscope::ui
