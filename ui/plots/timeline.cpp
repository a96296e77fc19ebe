#include "ui/plots/timeline.h"

#include <QMenu>
#include <QMouseEvent>
#include <QScrollBar>
#include <QToolTip>

#include "core/analysis/query/steps.h"
#include "core/present/words/labels.h"
#include "core/store/lane_view.h"
#include "ui/plots/timeline_painter.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

Timeline::Timeline(ViewState& view)
    : view_(view), scrollBar_(new QScrollBar(Qt::Vertical, this)), strips_(view) {
    setMinimumHeight(70);
    setAttribute(Qt::WA_OpaquePaintEvent);
    new Navigator(this, *this, view);
    installEventFilter(this); // Later filters run first.
    connect(scrollBar_, &QScrollBar::valueChanged, this, &Timeline::invalidate);
    connect(&view, &ViewState::replaced, this, [this] {
        choices_.clear();
        relayOut();
    });
    connect(&strips_, &StripsState::changed, this, &Timeline::relayOut);
    connect(&view, &ViewState::grew, this, &Timeline::relayOut);
    connect(&view, &ViewState::viewChanged, this, &Timeline::invalidate);
    connect(&view, &ViewState::highlightChanged, this, &Timeline::invalidate);
    connect(&view, &ViewState::selectionChanged, this, &Timeline::showSelection);
    connect(&view, &ViewState::cursorMoved, this, qOverload<>(&QWidget::update));
}

void Timeline::relayOut() {
    layout_ =
        TimelineLayout(view_.recording(), strips_.strips(), choices_, fontMetrics().height() + 3, height());
    const int noticeHeight = explainsMissingKernels(view_.recording()) ? layout_.laneHeight() + 6 : 0;
    scrollBar_->setRange(0, std::max(0, layout_.height() + noticeHeight - height()));
    scrollBar_->setPageStep(height());
    scrollBar_->setSingleStep(layout_.laneHeight());
    scrollBar_->setVisible(scrollBar_->maximum() > 0);
    scrollBar_->setGeometry(width() - Scale::kRightMargin, 0, Scale::kRightMargin, height());
    invalidate();
}

void Timeline::invalidate() {
    layout_.scrollTo(scrollBar_->value());
    tracks_ = {};
    update();
}

void Timeline::showSelection() {
    update();
    if (std::exchange(shown_, view_.selection()) == view_.selection()) return;
    const TrackPlace place = placeOf(view_.recording(), shown_);
    if (const TimelineLayout::Row* row = layout_.rowOf(place.track);
        row != nullptr && place.lane >= row->lanes) {
        choices_[place.track] = {.showsAllLevels = true, .isPinned = row->choice.isPinned};
        relayOut();
    }
    if (const QRectF box = rectOf(shown_); !box.isEmpty() && !layout_.rowOf(place.track)->isFrozen) {
        const double above = std::min(0.0, box.top() - layout_.frozenBottom() - 2);
        scrollBar_->setValue(scrollBar_->value() +
                             static_cast<int>(above + std::max(0.0, box.bottom() + 2 - height())));
    }
}

QRectF Timeline::rectOf(const Selection& item) const {
    return ui::rectOf(placeOf(view_.recording(), item), layout_, Scale(view_, width()));
}

const Strip::Bar* Timeline::barAt(QPoint point) const {
    const Strip* strip = layout_.stripAt(point.y());
    if (strip == nullptr) return nullptr;
    const Scale scale(view_, width());
    const Strip::Bar* bar = strip->barFrom(scale.timeAt(point.x() + 0.5));
    return bar != nullptr && bar->range.start <= scale.timeAt(point.x() + 2) ? bar : nullptr;
}

Selection Timeline::itemAt(QPoint point) const {
    if (const Strip::Bar* bar = barAt(point)) return bar->event;
    const TimelineLayout::Row* row = layout_.rowAt(point.y());
    if (row == nullptr) return {};
    const LaneView lane(view_.recording(), row->track, (point.y() - row->top) / row->laneHeight);
    const Scale scale(view_, width());
    for (const double reach : {0.0, 3.0}) { // What is under the pointer wins over what is near it.
        const std::size_t position = lane.firstReaching(scale.timeAt(point.x() + 0.5 - reach));
        if (position < lane.size() && lane[position].range.start <= scale.timeAt(point.x() + 0.5 + reach))
            return lane.isStream() ? Selection(GpuWorkId(lane.rowAt(position)))
                                   : Selection(SliceId(lane.rowAt(position)));
    }
    return {};
}

QString Timeline::explanationAt(QPoint point) const {
    const Recording& recording = view_.recording();
    if (point.y() < layout_.stepsBottom()) {
        const auto step = stepAt(recording, Scale(view_, width()).timeAt(point.x()));
        return step ? tr("Step %1: %2")
                          .arg(*step + 1)
                          .arg(qt(spanLabel(recording, recording.steps()[*step].range.duration())))
                    : QString();
    }
    if (const Strip::Bar* bar = barAt(point)) {
        const Strip& strip = *layout_.stripAt(point.y());
        return plainToolTip(strip.label + ": " + strip.texts[bar->text] +
                            (strip.isGauge ? "" : ", " + spanLabel(recording, bar->range.duration())));
    }
    const Selection item = itemAt(point);
    return item.index() != 0 ? toolTipFor(describe(recording, item)) : QString();
}

void Timeline::paintEvent(QPaintEvent*) {
    if (tracks_.isNull() || tracks_.devicePixelRatio() != devicePixelRatioF()) {
        tracks_ = QPixmap(size() * devicePixelRatioF());
        tracks_.setDevicePixelRatio(devicePixelRatioF());
        tracks_.fill(Theme(palette()).background);
        QPainter painter(&tracks_);
        TimelinePainter(painter, *this, view_, layout_).drawTracks();
    }
    QPainter painter(this);
    painter.drawPixmap(0, 0, tracks_);
    TimelinePainter(painter, *this, view_, layout_).drawOverlays(hovered_);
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

void Timeline::toggle(TrackId track, bool TrackChoice::*choice) {
    choices_[track].*choice = !(choices_[track].*choice);
    relayOut();
}

void Timeline::collapseAll(bool collapsed) {
    for (const TimelineLayout::Row& row : layout_.rows())
        choices_[row.track].isCollapsed = collapsed && !row.choice.isPinned;
    relayOut();
}

void Timeline::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (const TimelineLayout::Row* row = layout_.rowAt(event->y())) {
        const auto add = [&](const QString& text, bool TrackChoice::*choice) {
            QAction* action =
                menu->addAction(text, this, [this, track = row->track, choice] { toggle(track, choice); });
            action->setCheckable(true);
            action->setChecked(row->choice.*choice);
        };
        add(tr("&Pin to the top"), &TrackChoice::isPinned);
        add(tr("&Collapse"), &TrackChoice::isCollapsed);
        if (row->hasMoreLevels) add(tr("Show all &levels"), &TrackChoice::showsAllLevels);
        menu->addSeparator();
    }
    menu->addAction(tr("Collapse &all tracks"), this, [this] { collapseAll(true); });
    menu->addAction(tr("&Expand all tracks"), this, [this] { collapseAll(false); });
    menu->popup(event->globalPos());
}

const TimelineLayout::Row* Timeline::headerAt(QPoint point) const {
    return point.x() < Scale::kLeft ? layout_.rowAt(point.y()) : nullptr;
}

bool Timeline::eventFilter(QObject*, QEvent* event) {
    const QEvent::Type type = event->type();
    if (type == QEvent::MouseMove || type == QEvent::Leave) {
        const TimelineLayout::Row* row =
            type == QEvent::Leave ? nullptr : headerAt(static_cast<QMouseEvent*>(event)->pos());
        if (std::exchange(hovered_, row != nullptr ? row->track : TrackId()) != hovered_) update();
    }
    if (type == QEvent::ToolTip) {
        const auto& help = *static_cast<QHelpEvent*>(event);
        if (const TimelineLayout::Row* row = headerAt(help.pos()))
            QToolTip::showText(help.globalPos(),
                               row->pinButton().contains(help.pos()) ? tr("Pin to the top")
                                                                     : plainToolTip(row->label.toStdString()),
                               this);
    }
    if (type != QEvent::MouseButtonPress && type != QEvent::MouseButtonDblClick) return false;
    const auto& press = *static_cast<QMouseEvent*>(event);
    const TimelineLayout::Row* row = press.button() == Qt::LeftButton ? headerAt(press.pos()) : nullptr;
    if (row == nullptr) return false;
    toggle(row->track, row->pinButton().contains(press.pos())                   ? &TrackChoice::isPinned
                       : row->hasMoreLevels && press.pos().y() >= row->topOf(1) ? &TrackChoice::showsAllLevels
                                                                                : &TrackChoice::isCollapsed);
    return true;
}

} // namespace vramscope::ui
