#include "ui/plots/timeline_layout.h"

#include "core/present/words/labels.h"
#include "ui/plots/scale.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

QRect TimelineLayout::Row::pinButton() const {
    constexpr int kWidth = 18;
    return {Scale::kLeft - kWidth - 2, top, kWidth, laneHeight};
}

TimelineLayout::TimelineLayout(const Recording& recording, const Strips& strips,
                               const std::map<TrackId, TrackChoice>& choices, int laneHeight,
                               int widgetHeight)
    : laneHeight_(laneHeight), frozenBottom_(stepsBottom()), height_(stepsBottom()) {
    const auto addStrip = [this](const Strip& strip, bool isFrozen) {
        strips_.push_back({&strip, height_ + 2, isFrozen});
        height_ += laneHeight_ + 4;
    };
    if (!recording.slices.empty() || !recording.gpuWork.empty()) addStrip(strips.path, true);
    frozenBottom_ = height_;
    for (const TrackId track : tracksInDisplayOrder(recording)) {
        const auto found = choices.find(track);
        Row row{track, qt(trackLabel(recording, track)),
                found != choices.end() ? found->second : TrackChoice()};
        const std::size_t depth = recording.lanes[track.index()].size();
        row.hasMoreLevels = depth > kFirstLevels && recording.tracks[track].kind != TrackKind::Stream &&
                            !row.choice.isCollapsed;
        row.lanes = row.choice.isCollapsed                            ? 1
                    : row.hasMoreLevels && !row.choice.showsAllLevels ? kFirstLevels
                                                                      : depth;
        row.laneHeight = row.choice.isCollapsed ? laneHeight * 3 / 5 : laneHeight;
        rows_.push_back(std::move(row));
    }
    std::stable_partition(rows_.begin(), rows_.end(), [](const Row& row) { return row.choice.isPinned; });
    for (Row& row : rows_) {
        const int margin = row.choice.isCollapsed ? 1 : 3;
        row.top = height_ + margin;
        height_ = row.bottom() + margin;
        // Room must be left for the others to scroll in.
        row.isFrozen = row.choice.isPinned && height_ + 2 * laneHeight <= widgetHeight;
        if (row.isFrozen) frozenBottom_ = height_;
    }
    for (const Strip& strip : strips.others) addStrip(strip, false);
}

void TimelineLayout::scrollTo(int offset) {
    for (Row& row : rows_) row.top -= row.isFrozen ? 0 : offset - offset_;
    for (StripRow& row : strips_) row.top -= row.isFrozen ? 0 : offset - offset_;
    offset_ = offset;
}

const TimelineLayout::Row* TimelineLayout::rowAt(int y) const {
    const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const Row& row) {
        return y >= row.top && y < row.bottom() && row.isFrozen == (y < frozenBottom_);
    });
    return found != rows_.end() ? &*found : nullptr;
}

const TimelineLayout::Row* TimelineLayout::rowOf(TrackId track) const {
    const auto found =
        std::find_if(rows_.begin(), rows_.end(), [track](const Row& row) { return row.track == track; });
    return found != rows_.end() ? &*found : nullptr;
}

const Strip* TimelineLayout::stripAt(int y) const {
    const auto found = std::ranges::find_if(strips_, [&](const StripRow& row) {
        return y >= row.top && y < row.top + laneHeight_ && row.isFrozen == (y < frozenBottom_);
    });
    return found != strips_.end() ? found->strip : nullptr;
}

} // namespace vramscope::ui
