#include "ui/plots/timeline_painter.h"

#include <QPainterPath>
#include <QWidget>
#include <numeric>

#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/why_missing.h"
#include "core/store/lane_view.h"
#include "core/torch/names.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr QRgb kSliceText = 0x1C2230;
constexpr QRgb kOutermostModule = 0xC5CAD6;
constexpr int kNarrowestLabel = 28;

QString tr(const char* text) {
    return QObject::tr(text);
}

} // namespace

TrackPlace placeOf(const Recording& recording, const Selection& item) {
    if (const auto* id = std::get_if<SliceId>(&item))
        return {recording.slices[*id].track, recording.slices[*id].lane, recording.rangeOf(*id)};
    if (const auto* id = std::get_if<GpuWorkId>(&item)) {
        const GpuWork& work = recording.gpuWork[*id];
        return {work.track, work.lane, {work.start, work.end}};
    }
    return {};
}

QRectF rectOf(const TrackPlace& place, const TimelineLayout& layout, const Scale& scale) {
    const TimelineLayout::Row* row = layout.rowOf(place.track);
    if (row == nullptr) return {};
    const double left = scale.xOf(place.range.start);
    return {left, static_cast<double>(row->topOf(place.lane)),
            std::max(1.0, scale.xOf(place.range.end) - left), row->laneHeight - 1.0};
}

// A snapshot or a log never has any.
bool explainsMissingKernels(const Recording& recording) {
    return recording.gpuWork.empty() && (recording.metadata.hasKernels || !recording.metadata.isImported());
}

TimelinePainter::TimelinePainter(QPainter& painter, const QWidget& widget, const ViewState& view,
                                 const TimelineLayout& layout)
    : painter_(painter),
      view_(view),
      recording_(view.recording()),
      layout_(layout),
      area_(widget.rect()),
      scale_(view, widget.width()),
      theme_(widget.palette()) {
    painter_.setFont(widget.font());
}

void TimelinePainter::drawText(const QRectF& box, const QString& text, const QColor& color,
                               Qt::TextElideMode cut) {
    const QRectF inner = box.adjusted(3, 0, -2, 0);
    painter_.setPen(color);
    painter_.drawText(
        inner, Qt::AlignVCenter | Qt::TextSingleLine | Qt::TextDontClip,
        painter_.fontMetrics().elidedText(text.left(200), cut, static_cast<int>(inner.width())));
}

void TimelinePainter::clipTo(const Row& row) {
    painter_.setClipRect(area_.adjusted(0, row.isFrozen ? 0 : layout_.frozenBottom(), 0, 0));
}

void TimelinePainter::drawLane(const std::vector<LaneRun>& runs, const Row& row, std::size_t index,
                               bool isDimmed) {
    const bool isStream = recording_.tracks[row.track].kind == TrackKind::Stream;
    const bool standsOut = view_.highlight() != nullptr && !isDimmed;
    const auto colorOf = [&](Label label, int width) {
        if (isDimmed) return withAlpha(theme_.muted, 50);
        if (standsOut && width < kNarrowestLabel)
            return theme_.accent; // A pale colour would not show in one pixel.
        if (label.module() && index == 0) return QColor(kOutermostModule);
        QColor& color = colors_[label.raw()];
        if (!color.isValid()) color = Theme::forName(barLabel(recording_, label, false));
        return color;
    };
    // One row of pixels, stretched. A rectangle for each run would take most of a frame.
    QImage line(scale_.width(), 1, QImage::Format_ARGB32_Premultiplied);
    line.fill(Qt::transparent);
    const auto widthOf = [](const LaneRun& run) {
        const int width = run.lastColumn - run.firstColumn + 1;
        return width > 3 ? width - 1 : width;
    };
    for (const LaneRun& run : runs) {
        std::fill_n(reinterpret_cast<QRgb*>(line.bits()) + run.firstColumn, widthOf(run),
                    qPremultiply(colorOf(run.label, widthOf(run)).rgba()));
    }
    painter_.drawImage(QRect(Scale::kLeft, row.topOf(index), scale_.width(), row.laneHeight - 1), line);
    for (const LaneRun& run : runs) {
        if (widthOf(run) < kNarrowestLabel || row.choice.isCollapsed) continue;
        drawText(QRect(Scale::kLeft + run.firstColumn, row.topOf(index), widthOf(run), row.laneHeight - 1),
                 qt(withoutTorchPrefixes(barLabel(recording_, run.label, isStream))),
                 isDimmed ? theme_.muted : QColor(kSliceText));
    }
}

void TimelinePainter::drawLanes(const Row& row) {
    const Highlight* highlight = view_.highlight();
    const std::size_t depth = recording_.lanes[row.track.index()].size();
    const bool isStream = recording_.tracks[row.track].kind == TrackKind::Stream;
    const auto isInView = [&](std::size_t lane) {
        return row.topOf(lane) + row.laneHeight >= 0 && row.topOf(lane) <= area_.bottom();
    };
    for (std::size_t lane = 0; lane < (isStream ? depth : row.lanes); ++lane) {
        if (isInView(lane))
            drawLane(LaneView(recording_, row.track, lane).sample(edges_), row, lane, highlight != nullptr);
    }
    if (highlight == nullptr) return;
    for (auto lane = highlight->lower_bound({row.track, 0});
         lane != highlight->end() && lane->first.first == row.track; ++lane) {
        if (isInView(lane->first.second))
            drawLane(sampleItems(lane->second, edges_), row, lane->first.second, false);
    }
}

void TimelinePainter::drawHeader(const Row& row) {
    constexpr int kIndent = 11;
    const QFont font = painter_.font();
    if (row.choice.isCollapsed) {
        QFont small = font;
        small.setPixelSize(row.laneHeight);
        painter_.setFont(small);
    }
    drawText(QRectF(1, row.top, kIndent + 8, row.laneHeight), row.choice.isCollapsed ? "▸" : "▾",
             theme_.muted);
    const int right = row.choice.isPinned ? row.pinButton().left() : Scale::kLeft;
    drawText(QRectF(kIndent, row.top, right - kIndent, row.laneHeight), row.label,
             row.choice.isCollapsed ? theme_.muted : theme_.text,
             Qt::ElideMiddle); // Threads differ at the end.
    painter_.setFont(font);
    if (row.choice.isPinned) drawPin(row);
    if (!row.hasMoreLevels) return;
    const auto hidden = static_cast<std::int64_t>(recording_.lanes[row.track.index()].size() - row.lanes);
    drawText(QRectF(kIndent, row.topOf(1), Scale::kLeft - kIndent, row.laneHeight),
             hidden == 0 ? tr("fewer levels") : qt(formatCount(hidden, "more level")), theme_.accent);
}

void TimelinePainter::drawPin(const Row& row) {
    const QPointF middle = QRectF(row.pinButton()).center();
    const QColor color = row.choice.isPinned ? theme_.accent : theme_.muted;
    painter_.fillRect(row.pinButton(), theme_.background);
    painter_.fillRect(QRectF(middle + QPointF(-2.5, -5), QSizeF(5, 5)), color);
    painter_.fillRect(QRectF(middle + QPointF(-4.5, 0), QSizeF(9, 2)), color);
    painter_.fillRect(QRectF(middle + QPointF(-0.5, 2), QSizeF(1, 4)), color);
}

void TimelinePainter::drawTracks() {
    edges_ = scale_.edges(scale_.width());
    const int laneHeight = layout_.laneHeight();
    for (const Row& row : layout_.rows()) {
        if (row.bottom() < 0 || row.top > area_.bottom()) continue;
        clipTo(row);
        painter_.fillRect(0, row.bottom() + (row.choice.isCollapsed ? 0 : 2), area_.width(), 1, theme_.line);
        drawHeader(row);
        drawLanes(row);
    }
    for (const TimelineLayout::StripRow& row : layout_.strips()) drawStrip(row);
    if (explainsMissingKernels(recording_)) {
        clipTo({});
        drawText(QRectF(11, layout_.bottom() + 3, Scale::kLeft - 11, laneHeight), tr("GPU streams"),
                 theme_.text);
        drawText(QRectF(Scale::kLeft - 3, layout_.bottom() + 3, scale_.width(), laneHeight),
                 qt(whyMissing(recording_, Lack::Kernels)), theme_.muted);
    }
    painter_.setClipping(false);
    if (layout_.hasFrozenTracks())
        painter_.fillRect(0, layout_.frozenBottom() - 1, area_.width(), 1, theme_.muted);
    drawSteps();
}

void TimelinePainter::drawStrip(const TimelineLayout::StripRow& row) {
    if (row.top > area_.bottom()) return;
    const Strip& strip = *row.strip;
    const int height = layout_.laneHeight() - 1;
    clipTo({.isFrozen = row.isFrozen});
    painter_.fillRect(0, row.top + height + 2, area_.width(), 1, theme_.line);
    drawText(QRectF(11, row.top, Scale::kLeft - 11, height), qt(strip.label), theme_.text, Qt::ElideMiddle);
    // Each column shows the bar at its middle, so that a frame's cost does not depend on the number of bars.
    const auto barAt = [&](int column) {
        const Timestamp time = std::midpoint(edges_[column], edges_[column + 1]);
        const Strip::Bar* bar = strip.barFrom(time);
        return bar != nullptr && bar->range.start <= std::max(time, edges_[column + 1] - 1) ? bar : nullptr;
    };
    for (int first = 0, end = 1; first < scale_.width(); first = end++) {
        const Strip::Bar* bar = barAt(first);
        if (bar == nullptr) continue;
        const auto isAlike = [bar](const Strip::Bar* next) {
            return next != nullptr && next->text == bar->text;
        };
        while (end < scale_.width() && isAlike(barAt(end))) ++end;
        const int width = end - first > 3 && !strip.isGauge ? end - first - 1 : end - first;
        const QRectF box(Scale::kLeft + first, row.top, width, height);
        painter_.fillRect(box.adjusted(0, static_cast<float>(height) * (1 - bar->height), 0, 0),
                          strip.isGauge  ? withAlpha(theme_.accent, 90)
                          : row.isFrozen ? Theme::of(static_cast<PathCause>(bar->kind))
                                         : Theme::forName(std::to_string(bar->kind)));
        if (width >= kNarrowestLabel)
            drawText(box, qt(strip.texts[bar->text]), strip.isGauge ? theme_.text : QColor(kSliceText));
    }
}

void TimelinePainter::drawSteps() {
    const int laneHeight = layout_.laneHeight();
    painter_.fillRect(0, layout_.stepsBottom() - 1, area_.width(), 1, theme_.line);
    drawText(QRectF(11, 2, Scale::kLeft - 11, laneHeight), tr("Steps"), theme_.text);
    const auto limit = static_cast<std::size_t>(scale_.width() / 2);
    const bool fits =
        forEachVisible(recording_.steps(), view_.visible(), limit, [&](std::size_t index, const Step& step) {
            const double left = std::max<double>(Scale::kLeft, scale_.xOf(step.range.start));
            const double right = std::min<double>(scale_.right(), scale_.xOf(step.range.end));
            const QRectF box(left, 2, std::max(1.0, right - left - 1), laneHeight - 1);
            painter_.fillRect(box, withAlpha(theme_.accent, index % 2 == 0 ? 60 : 35));
            if (box.width() < 12) return;
            const QString number = QString::number(stepNumber(recording_, index));
            for (const QString& label :
                 {tr("step %1 · %2").arg(number, qt(spanLabel(recording_, step.range.duration()))), number}) {
                if (painter_.fontMetrics().horizontalAdvance(label) + 7 > box.width()) continue;
                drawText(box, label, theme_.text);
                break;
            }
        });
    const QRectF line(Scale::kLeft - 3, 2, scale_.width(), laneHeight);
    if (recording_.steps().empty() && recording_.metadata.isImported())
        drawText(line, tr("None found in this file."), theme_.muted);
    if (!fits) drawText(line, tr("Zoom in to see single steps."), theme_.muted);
}

/// What has scrolled away lies just outside, so that an arrow still points its way.
QRectF TimelinePainter::visibleRectOf(const Selection& item) const {
    const TrackPlace place = placeOf(recording_, item);
    QRectF box = rectOf(place, layout_, scale_);
    if (box.isEmpty() || layout_.rowOf(place.track)->isFrozen) return box;
    if (box.bottom() < layout_.frozenBottom())
        return {box.left(), static_cast<double>(layout_.frozenBottom()), box.width(), 0.5};
    box.setTop(std::max<double>(box.top(), layout_.frozenBottom()));
    return box;
}

void TimelinePainter::drawArrow(const Arrow& arrow) {
    const QRectF from = visibleRectOf(arrow.from);
    const QRectF to = visibleRectOf(arrow.to);
    if (from.isEmpty() || to.isEmpty()) return;
    const QPointF start(scale_.xOf(arrow.leaves), from.center().y());
    const QPointF end(to.left(), to.center().y());
    const double reach = std::clamp((end.x() - start.x()) / 2, 14.0, 80.0);
    // Within one lane it arches, or it would hide along the slices between.
    const double lift = std::abs(end.y() - start.y()) < 1 ? layout_.laneHeight() : 0;
    QPainterPath path(start);
    path.cubicTo(start + QPointF(reach, -lift), end - QPointF(reach + 6, lift), end - QPointF(5, 0));
    painter_.strokePath(path, QPen(theme_.text, 1.2));
    QPainterPath head(end);
    head.lineTo(end + QPointF(-7, -3.5));
    head.lineTo(end + QPointF(-7, 3.5));
    head.addEllipse(start, 2, 2);
    painter_.fillPath(head, theme_.text);
}

void TimelinePainter::drawSelection() {
    constexpr std::size_t kMostOutlines = 500;
    const Links& links = view_.links();
    painter_.setRenderHint(QPainter::Antialiasing);
    painter_.setPen(QPen(theme_.text, 1.2));
    if (links.op) painter_.drawRect(visibleRectOf(links.op));
    for (std::size_t i = 0; i < std::min(kMostOutlines, links.gpuWork.size()); ++i)
        painter_.drawRect(visibleRectOf(links.gpuWork[i]));
    for (const Arrow& arrow : links.arrows) {
        painter_.drawRect(visibleRectOf(arrow.from));
        painter_.drawRect(visibleRectOf(arrow.to));
        drawArrow(arrow);
    }
    painter_.setPen(QPen(theme_.text, 2.2));
    if (const QRectF selected = visibleRectOf(view_.selection()); !selected.isEmpty())
        painter_.drawRect(selected);
    painter_.setRenderHint(QPainter::Antialiasing, false);
}

void TimelinePainter::drawMeasure(TimeRange range) {
    const double left = std::max<double>(Scale::kLeft, scale_.xOf(range.start));
    const double right = std::min<double>(scale_.right(), scale_.xOf(range.end));
    if (right < left) return;
    const QString label = qt(spanLabel(recording_, range.duration()));
    const double width = painter_.fontMetrics().horizontalAdvance(label) + 8;
    const double height = layout_.laneHeight() - 1;
    const double x = width + 12 < right - left            ? (left + right - width) / 2
                     : right + width + 3 < scale_.right() ? right + 3
                                                          : left - width - 3;
    painter_.fillRect(QRectF(left, 2, right - left, height), theme_.background);
    painter_.fillRect(QRectF(left, 1 + height / 2, right - left, 2), theme_.accent);
    for (const double edge : {left, right - 2}) painter_.fillRect(QRectF(edge, 2, 2, height), theme_.accent);
    painter_.fillRect(QRectF(x, 2, width, height), theme_.accent);
    drawText(QRectF(x + 1, 2, width + 2, height), label, theme_.background);
}

void TimelinePainter::drawOverlays(TrackId hovered) {
    if (const Row* row = layout_.rowOf(hovered)) {
        clipTo(*row);
        drawPin(*row);
    }
    painter_.setClipRect(Scale::kLeft, 0, scale_.width(), area_.height());
    drawSharedOverlays(painter_, view_, scale_, theme_, 0, area_.height());
    if (const auto marked = view_.marked()) drawMeasure(*marked);
    painter_.setClipRect(Scale::kLeft, layout_.stepsBottom(), scale_.width(), area_.height());
    drawSelection();
}

} // namespace vramscope::ui
