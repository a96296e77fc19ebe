#include "ui/plots/timeline.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>

#include "core/analysis/labels.h"
#include "core/analysis/overview.h"
#include "core/analysis/samplers.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"
#include "ui/plots/scale.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr QRgb kSliceText = 0x1C2230;
constexpr QRgb kOutermostModule = 0xC5CAD6;
constexpr int kNarrowestLabel = 28;

struct Place {
    TrackId track;
    std::size_t lane = 0;
    TimeRange range;
};

Place placeOf(const Recording& recording, const Selection& item) {
    if (const auto* id = std::get_if<SliceId>(&item))
        return {recording.slices[*id].track, recording.slices[*id].lane, recording.rangeOf(*id)};
    if (const auto* id = std::get_if<GpuWorkId>(&item)) {
        const GpuWork& work = recording.gpuWork[*id];
        return {work.track, work.lane, {work.start, work.end}};
    }
    return {};
}

/// A snapshot or a log never has any.
bool explainsMissingKernels(const Recording& recording) {
    return recording.gpuWork.empty() && (recording.metadata.hasKernels || !recording.metadata.isImported());
}

void drawLabelIn(QPainter& painter, const QRectF& box, const QString& label) {
    const QRectF inner = box.adjusted(3, 0, -2, 0);
    painter.drawText(
        inner, Qt::AlignVCenter | Qt::TextSingleLine,
        painter.fontMetrics().elidedText(label.left(200), Qt::ElideRight, static_cast<int>(inner.width())));
}

} // namespace

Timeline::Timeline(ViewState& view) : view_(view), scrollBar_(new QScrollBar(Qt::Vertical, this)) {
    setMinimumHeight(70);
    setAttribute(Qt::WA_OpaquePaintEvent);
    new Navigator(this, *this, view);
    installEventFilter(this); // Later filters run first.
    connect(scrollBar_, &QScrollBar::valueChanged, this, &Timeline::invalidate);
    connect(&view, &ViewState::replaced, this, [this] {
        expanded_.clear();
        relayOut();
    });
    connect(&view, &ViewState::grew, this, &Timeline::relayOut);
    connect(&view, &ViewState::viewChanged, this, &Timeline::invalidate);
    connect(&view, &ViewState::selectionChanged, this, &Timeline::showSelection);
    connect(&view, &ViewState::cursorMoved, this, qOverload<>(&QWidget::update));
}

int Timeline::originY() const {
    return layout_.laneHeight() + 4 - scrollBar_->value(); // The row of steps stays at the top.
}

void Timeline::relayOut() {
    layout_ = TimelineLayout(view_.recording(), expanded_, fontMetrics().height() + 3);
    const int noticeHeight = explainsMissingKernels(view_.recording()) ? layout_.laneHeight() + 4 : 0;
    scrollBar_->setRange(0,
                         std::max(0, layout_.height() + noticeHeight + layout_.laneHeight() + 4 - height()));
    scrollBar_->setPageStep(height());
    scrollBar_->setSingleStep(layout_.laneHeight());
    scrollBar_->setVisible(scrollBar_->maximum() > 0);
    scrollBar_->setGeometry(width() - Scale::kRightMargin, 0, Scale::kRightMargin, height());
    invalidate();
}

void Timeline::invalidate() {
    tracks_ = {};
    update();
}

void Timeline::showSelection() {
    const Place place = placeOf(view_.recording(), view_.selection());
    if (place.lane >= TimelineLayout::kCollapsedLanes && expanded_.insert(place.track).second) relayOut();
    if (const QRectF box = rectOf(view_.selection()); !box.isEmpty()) {
        const double above = std::min(0.0, box.top() - layout_.laneHeight() - 6);
        scrollBar_->setValue(scrollBar_->value() +
                             static_cast<int>(above + std::max(0.0, box.bottom() + 2 - height())));
    }
    update();
}

QRectF Timeline::rectOf(const Selection& item) const {
    const Place place = placeOf(view_.recording(), item);
    const TimelineLayout::Row* row = layout_.rowOf(place.track);
    if (row == nullptr) return {};
    const Scale scale(view_, width());
    const double left = scale.xOf(place.range.start);
    return {left, static_cast<double>(originY() + layout_.topOf(*row, std::min(place.lane, row->lanes - 1))),
            std::max(1.0, scale.xOf(place.range.end) - left), layout_.laneHeight() - 1.0};
}

Selection Timeline::itemAt(QPoint point) const {
    const TimelineLayout::Row* row =
        point.y() > layout_.laneHeight() + 3 ? layout_.rowAt(point.y() - originY()) : nullptr;
    if (row == nullptr) return {};
    const LaneView lane(view_.recording(), row->track,
                        (point.y() - originY() - row->top) / layout_.laneHeight());
    const Scale scale(view_, width());
    for (const double reach : {0.0, 3.0}) { // What is under the pointer wins over what is near it.
        const std::size_t position = lane.firstReaching(scale.timeAt(point.x() + 0.5 - reach));
        if (position < lane.size() && lane.rangeOf(position).start <= scale.timeAt(point.x() + 0.5 + reach))
            return lane.at(position);
    }
    return {};
}

QString Timeline::explanationAt(QPoint point) const {
    const Recording& recording = view_.recording();
    if (point.y() <= layout_.laneHeight() + 3) {
        const auto step = stepAt(recording, Scale(view_, width()).timeAt(point.x()));
        return step ? tr("Step %1: %2")
                          .arg(*step + 1)
                          .arg(qt(spanLabel(recording, recording.steps()[*step].range.duration())))
                    : QString();
    }
    const Selection item = itemAt(point);
    return item.index() != 0 ? toolTipFor(describe(recording, item)) : QString();
}

void Timeline::drawLane(QPainter& painter, const std::vector<Timestamp>& edges, TrackId track,
                        std::size_t index, int top) const {
    const Recording& recording = view_.recording();
    const LaneView lane(recording, track, index);

    painter.setPen(QColor(kSliceText));
    for (const LaneRun& run : sampleLane(lane, edges)) {
        const int width = run.lastColumn - run.firstColumn + 1;
        const QRect box(Scale::kLeft + run.firstColumn, top, width > 3 ? width - 1 : width,
                        layout_.laneHeight() - 1);
        const std::string_view name = recording.text(lane.nameOf(run.position));
        const Selection item = lane.at(run.position);
        const auto* slice = std::get_if<SliceId>(&item);
        const bool isModule = slice != nullptr && recording.slices[*slice].isModule();
        const QColor color = Theme::forName(isModule ? sliceLabel(recording, *slice) : name);
        painter.fillRect(box, isModule && index == 0 ? QColor(kOutermostModule) : color);
        if (width < kNarrowestLabel) continue;
        QString label = qt(slice != nullptr ? sliceLabel(recording, *slice) : shortKernelName(name));
        drawLabelIn(painter, box, label.remove("autograd::engine::evaluate_function: ").remove("aten::"));
    }
}

void Timeline::drawTracks(QPainter& painter, const Scale& scale, const Theme& theme) const {
    const std::vector<Timestamp> edges = scale.edges(scale.width());
    const int laneHeight = layout_.laneHeight();
    for (const TimelineLayout::Row& row : layout_.rows()) {
        const int top = originY() + row.top;
        painter.fillRect(0, top - 4, width(), 1, theme.line);
        painter.setPen(theme.text);
        drawLabelIn(painter, QRectF(5, top, Scale::kLeft - 5, laneHeight), row.label);
        if (row.canExpand) {
            const std::size_t hidden = view_.recording().lanes[row.track.index()].size() - row.lanes;
            painter.setPen(theme.muted);
            drawLabelIn(
                painter, QRectF(5, top + laneHeight, Scale::kLeft - 5, laneHeight),
                row.isExpanded
                    ? tr("▾ fewer levels")
                    : tr("▸ %1").arg(qt(formatCount(static_cast<std::int64_t>(hidden), "more level"))));
        }
        for (std::size_t lane = 0; lane < row.lanes; ++lane) {
            const int y = originY() + layout_.topOf(row, lane);
            if (y + laneHeight >= 0 && y < height()) drawLane(painter, edges, row.track, lane, y);
        }
    }
    if (!explainsMissingKernels(view_.recording())) return;
    const int top = originY() + layout_.height();

    painter.fillRect(0, top - 4, width(), 1, theme.line);
    painter.setPen(theme.text);
    drawLabelIn(painter, QRectF(5, top, Scale::kLeft - 5, laneHeight), tr("GPU streams"));
    painter.setPen(theme.muted);
    drawLabelIn(painter, QRectF(Scale::kLeft - 3, top, scale.width(), laneHeight),
                qt(whyNoKernels(view_.recording())));
}

void Timeline::drawSteps(QPainter& painter, const Scale& scale, const Theme& theme) const {
    const int laneHeight = layout_.laneHeight();
    painter.fillRect(0, 0, width(), laneHeight + 3, theme.background);
    painter.fillRect(0, laneHeight + 3, width(), 1, theme.line);
    painter.setPen(theme.text);
    drawLabelIn(painter, QRectF(5, 2, Scale::kLeft - 5, laneHeight), tr("Steps"));
    const auto limit = static_cast<std::size_t>(scale.width() / 2);
    const bool fits = forEachVisible(
        view_.recording().steps(), view_.visible(), limit, [&](std::size_t index, const Step& step) {
            const double left = std::max<double>(Scale::kLeft, scale.xOf(step.range.start));
            const double right = std::min<double>(scale.right(), scale.xOf(step.range.end));
            const QRectF box(left, 2, std::max(1.0, right - left - 1), laneHeight - 1);
            painter.fillRect(box, withAlpha(theme.accent, index % 2 == 0 ? 60 : 35));
            const QString number = QString::number(index + 1);
            for (const QString& label :
                 {tr("step %1 · %2").arg(number, qt(spanLabel(view_.recording(), step.range.duration()))),
                  number}) {
                if (painter.fontMetrics().horizontalAdvance(label) + 7 > box.width()) continue;
                drawLabelIn(painter, box, label);
                break;
            }
        });
    painter.setPen(theme.muted);
    if (view_.recording().steps().empty() && view_.recording().metadata.isImported())
        drawLabelIn(painter, QRectF(Scale::kLeft - 3, 2, scale.width(), laneHeight),
                    tr("None found in this file."));
    if (!fits)
        drawLabelIn(painter, QRectF(Scale::kLeft - 3, 2, scale.width(), laneHeight),
                    tr("Zoom in to see single steps."));
}

void Timeline::drawSelection(QPainter& painter, const Theme& theme) const {
    constexpr std::size_t kMostOutlines = 500;
    constexpr std::size_t kMostLines = 20;
    const QRectF selected = rectOf(view_.selection());
    const Links& links = view_.links();
    std::vector<QRectF> linked;
    if (links.op) linked.push_back(rectOf(links.op));
    for (std::size_t i = 0; i < std::min(kMostOutlines, links.gpuWork.size()); ++i)
        linked.push_back(rectOf(links.gpuWork[i]));

    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme.text, 1.2));
    for (const QRectF& box : linked) {
        painter.drawRect(box);
        if (selected.isEmpty() || linked.size() > kMostLines) continue;
        const bool isBelow = box.top() > selected.top();
        painter.drawLine(isBelow ? selected.bottomLeft() : selected.topLeft(),
                         isBelow ? box.topLeft() : box.bottomLeft());
    }
    painter.setPen(QPen(theme.text, 2.2));
    if (!selected.isEmpty()) painter.drawRect(selected);
}

void Timeline::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    const Scale scale(view_, width());
    if (tracks_.isNull() || tracks_.devicePixelRatio() != devicePixelRatioF()) {
        tracks_ = QPixmap(size() * devicePixelRatioF());
        tracks_.setDevicePixelRatio(devicePixelRatioF());
        tracks_.fill(theme.background);
        QPainter painter(&tracks_);
        painter.setFont(font());
        drawTracks(painter, scale, theme);
        drawSteps(painter, scale, theme);
    }
    QPainter painter(this);
    painter.drawPixmap(0, 0, tracks_);
    painter.setClipRect(Scale::kLeft, 0, scale.width(), height());
    drawSharedOverlays(painter, view_, scale, theme, 0, height());
    painter.setClipRect(Scale::kLeft, layout_.laneHeight() + 4, scale.width(), height());
    drawSelection(painter, theme);
}

void Timeline::resizeEvent(QResizeEvent*) {
    relayOut();
}

void Timeline::changeEvent(QEvent*) {
    relayOut();
}

void Timeline::wheelEvent(QWheelEvent* event) {
    scrollBar_->setValue(scrollBar_->value() - event->angleDelta().y() * layout_.laneHeight() / 60);
}

bool Timeline::eventFilter(QObject*, QEvent* event) {
    if (event->type() != QEvent::MouseButtonPress && event->type() != QEvent::MouseButtonDblClick)
        return false;
    const QPoint point = static_cast<QMouseEvent*>(event)->pos();
    const TimelineLayout::Row* row =
        point.x() < Scale::kLeft ? layout_.rowAt(point.y() - originY()) : nullptr;
    if (row == nullptr || !row->canExpand) return false;
    if (expanded_.erase(row->track) == 0) expanded_.insert(row->track);
    relayOut();
    return true;
}

} // namespace vramscope::ui
