#pragma once

#include <QRect>
#include <QString>

#include "core/present/views/strips.h"
#include "core/store/recording.h"

namespace vramscope::ui {

/// How the user wants a track shown.
struct TrackChoice {
    bool isCollapsed = false; // To a thin strip.
    bool showsAllLevels = false;
    bool isPinned = false;
};

/// Where the timeline's tracks lie in its widget. The steps, the critical path and the pinned tracks stay at
/// the top, and the rest scroll.
class TimelineLayout {
public:
    /// A thread's track shows only this many levels at first, so that other tracks stay in view. A stream
    /// shows all.
    static constexpr std::size_t kFirstLevels = 2;

    struct Row {
        TrackId track;
        QString label;
        TrackChoice choice;
        int top = 0, laneHeight = 1;
        std::size_t lanes = 1;
        bool hasMoreLevels = false; // The track has more levels than it shows by default.
        bool isFrozen = false;

        /// A lane that is not shown lies on the last that is.
        int topOf(std::size_t lane) const {
            return top + static_cast<int>(std::min(lane, lanes - 1)) * laneHeight;
        }
        int bottom() const { return top + static_cast<int>(lanes) * laneHeight; }
        QRect pinButton() const;
    };

    struct StripRow {
        const Strip* strip = nullptr;
        int top = 0;
        bool isFrozen = false;
    };

    TimelineLayout() = default;
    TimelineLayout(const Recording& recording, const Strips& strips,
                   const std::map<TrackId, TrackChoice>& choices, int laneHeight, int widgetHeight);

    void scrollTo(int offset);

    const std::vector<Row>& rows() const { return rows_; }
    const std::vector<StripRow>& strips() const { return strips_; }
    bool hasFrozenTracks() const { return !rows_.empty() && rows_[0].isFrozen; }
    int laneHeight() const { return laneHeight_; }
    int stepsBottom() const { return laneHeight_ + 4; }
    int frozenBottom() const { return frozenBottom_; }
    int bottom() const { return height_ - offset_; }
    int height() const { return height_; }
    const Row* rowAt(int y) const;
    const Row* rowOf(TrackId track) const;
    const Strip* stripAt(int y) const;

private:
    std::vector<Row> rows_;
    std::vector<StripRow> strips_;
    int laneHeight_ = 1;
    int frozenBottom_ = 0;
    int height_ = 0;
    int offset_ = 0;
};

} // namespace vramscope::ui
