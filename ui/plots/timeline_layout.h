#pragma once

#include <QString>
#include <set>

#include "core/store/recording.h"

namespace vramscope::ui {

/// Where the timeline's tracks lie, from its top.
class TimelineLayout {
public:
    /// A deep track shows only this many lanes until it is expanded, so that other tracks stay in view.
    static constexpr std::size_t kCollapsedLanes = 2;

    struct Row {
        TrackId track;
        QString label;
        int top;
        std::size_t lanes;
        bool canExpand, isExpanded;
    };

    TimelineLayout() = default;
    TimelineLayout(const Recording& recording, const std::set<TrackId>& expanded, int laneHeight);

    const std::vector<Row>& rows() const { return rows_; }
    int height() const { return height_; }
    int laneHeight() const { return laneHeight_; }
    int topOf(const Row& row, std::size_t lane) const {
        return row.top + static_cast<int>(lane) * laneHeight_;
    }
    const Row* rowAt(int y) const;
    const Row* rowOf(TrackId track) const;

private:
    std::vector<Row> rows_;
    int laneHeight_ = 1;
    int height_ = 0;
};

} // namespace vramscope::ui
