#include "ui/plots/scale.h"

#include <QPainter>

#include "core/analysis/query/sampling.h"
#include "ui/plots/theme.h"

namespace vramscope::ui {

Scale::Scale(const ViewState& view, int widgetWidth)
    : axis_(view.axis()),
      width_(std::max(1, widgetWidth - kLeft - kRightMargin)),
      first_(axis_.valueAt(view.visible().start)),
      last_(std::max(axis_.valueAt(view.visible().end), first_ + 1e-6)) {}

double Scale::xOf(Timestamp time) const {
    return kLeft + std::clamp((axis_.valueAt(time) - first_) / (last_ - first_), -1.0, 2.0) * width_;
}

Timestamp Scale::timeAt(double x) const {
    return axis_.timeAt(first_ + (x - kLeft) / width_ * (last_ - first_));
}

std::vector<Timestamp> Scale::edges(int columns) const {
    std::vector<Timestamp> times(columns + 1);
    for (int i = 0; i <= columns; ++i) times[i] = timeAt(kLeft + static_cast<double>(i) * width_ / columns);
    return times;
}

void drawSharedOverlays(QPainter& painter, const ViewState& view, const Scale& scale, const Theme& theme,
                        int top, int bottom) {
    const auto band = [&](TimeRange range) {
        const double left = scale.xOf(range.start);
        return QRectF(left, top, std::max(1.0, scale.xOf(range.end) - left), bottom - top);
    };
    for (const Gap& gap : view.recording().gaps) {
        if (gap.range.end < view.visible().start || gap.range.start > view.visible().end) continue;
        painter.fillRect(band(gap.range), withAlpha(theme.background, 170));
        painter.fillRect(band(gap.range), QBrush(theme.muted, Qt::BDiagPattern));
    }
    // By column, since a long recording has far more tallies than the plot has pixels.
    for (int x = Scale::kLeft, start = x; view.recording().isSampled() && x <= scale.right(); ++x) {
        const TimeRange column{scale.timeAt(x), scale.timeAt(x + 1) + 1};
        if (x < scale.right() && 2 * unsampledTimeIn(view.recording(), column) > column.duration()) continue;
        painter.fillRect(QRect(start, top, x - start, bottom - top), withAlpha(theme.muted, 28));
        start = x + 1;
    }
    if (const auto marked = view.marked()) painter.fillRect(band(*marked), withAlpha(theme.accent, 45));
    if (const auto pinned = view.pinned()) painter.fillRect(band({*pinned, *pinned}), theme.accent);
    if (const auto cursor = view.cursor())
        painter.fillRect(band({*cursor, *cursor}), withAlpha(theme.text, 170));
}

} // namespace vramscope::ui
