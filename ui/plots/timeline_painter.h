#pragma once

#include <QPainter>

#include "core/base/hash_map.h"
#include "ui/plots/scale.h"
#include "ui/plots/theme.h"
#include "ui/plots/timeline_layout.h"

namespace vramscope {
struct LaneRun;
}

namespace vramscope::ui {

struct TrackPlace {
    TrackId track;
    std::size_t lane = 0;
    TimeRange range;
};

/// The track and lane of a slice or of GPU work. Any other selection has no track.
TrackPlace placeOf(const Recording& recording, const Selection& item);
/// Where it is drawn. Empty if it is not.
QRectF rectOf(const TrackPlace& place, const TimelineLayout& layout, const Scale& scale);
/// Whether a line below the tracks says why there are no kernels.
bool explainsMissingKernels(const Recording& recording);

class TimelinePainter {
public:
    TimelinePainter(QPainter& painter, const QWidget& widget, const ViewState& view,
                    const TimelineLayout& layout);

    /// All that stays the same while the pointer moves.
    void drawTracks();
    /// The cursor, the selection with its arrows, and the length of the marked range.
    void drawOverlays(TrackId hovered);

private:
    using Row = TimelineLayout::Row;

    void drawText(const QRectF& box, const QString& text, const QColor& color,
                  Qt::TextElideMode cut = Qt::ElideRight);
    void clipTo(const Row& row);
    void drawHeader(const Row& row);
    void drawLanes(const Row& row);
    void drawLane(const std::vector<LaneRun>& runs, const Row& row, std::size_t index, bool isDimmed);
    void drawSteps();
    void drawStrip(const TimelineLayout::StripRow& row);
    void drawPin(const Row& row);
    void drawSelection();
    void drawArrow(const Arrow& arrow);
    void drawMeasure(TimeRange range);
    QRectF visibleRectOf(const Selection& item) const;

    QPainter& painter_;
    const ViewState& view_;
    const Recording& recording_;
    const TimelineLayout& layout_;
    QRect area_;
    Scale scale_;
    Theme theme_;
    std::vector<Timestamp> edges_;
    HashMap<std::uint64_t, QColor> colors_; // By label.
};

} // namespace vramscope::ui
