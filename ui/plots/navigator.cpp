#include "ui/plots/navigator.h"

#include <QApplication>
#include <QMouseEvent>
#include <QToolTip>
#include <cmath>

#include "ui/plots/scale.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

Navigator::Navigator(QWidget* widget, const Inspectable& plot, ViewState& view)
    : QObject(widget), widget_(widget), plot_(plot), view_(view) {
    widget->setMouseTracking(true);
    widget->setFocusPolicy(Qt::ClickFocus);
    widget->installEventFilter(this);
    // The data moves under a resting pointer too.
    for (const auto signal : {&ViewState::grew, &ViewState::viewChanged}) {
        connect(
            &view, signal, this,
            [this] {
                if (hovered_ && !grabbed_) hover(*hovered_);
            },
            Qt::QueuedConnection);
    }
}

bool Navigator::eventFilter(QObject*, QEvent* event) {
    switch (event->type()) {
    case QEvent::Wheel:
        return onWheel(*static_cast<QWheelEvent*>(event));
    case QEvent::MouseButtonPress: {
        const auto& press = *static_cast<QMouseEvent*>(event);
        if (press.button() != Qt::LeftButton || press.pos().x() < Scale::kLeft) return true;
        grabbed_ = press.pos();
        dragged_ = false;
        pressedItem_ = plot_.itemAt(press.pos());
        markStart_.reset();
        if (press.modifiers().testFlag(Qt::ShiftModifier))
            markStart_ = Scale(view_, widget_->width()).timeAt(press.pos().x());
        return true;
    }
    case QEvent::MouseMove:
        onMove(*static_cast<QMouseEvent*>(event));
        return true;
    case QEvent::MouseButtonRelease:
        onRelease(*static_cast<QMouseEvent*>(event));
        return true;
    case QEvent::MouseButtonDblClick:
        view_.fit();
        return true;
    case QEvent::Leave:
    case QEvent::Hide:
    case QEvent::WindowBlocked:
        hovered_.reset();
        view_.setCursor(std::nullopt);
        return false;
    default:
        return false;
    }
}

bool Navigator::onWheel(const QWheelEvent& event) {
    if (event.position().x() < Scale::kLeft) return false; // Over the labels, the wheel scrolls.
    const Scale scale(view_, widget_->width());
    const QPoint turn = event.angleDelta();
    if (std::abs(turn.x()) > std::abs(turn.y())) {
        view_.pan(-turn.x() / 1200.0);
    } else {
        view_.zoom(std::pow(0.8, turn.y() / 120.0), (event.position().x() - Scale::kLeft) / scale.width());
    }
    return true;
}

void Navigator::hover(QPoint point) {
    const Scale scale(view_, widget_->width());
    const bool isOnPlot =
        widget_->rect().contains(point) && point.x() >= Scale::kLeft && point.x() <= scale.right();
    view_.setCursor(isOnPlot ? std::optional(scale.timeAt(point.x())) : std::nullopt);
    const QString text = isOnPlot ? plot_.explanationAt(point) : QString();
    if (!text.isEmpty() || QToolTip::isVisible())
        QToolTip::showText(widget_->mapToGlobal(point), text, widget_);
}

void Navigator::onMove(const QMouseEvent& event) {
    const QPoint point = event.pos();
    const Scale scale(view_, widget_->width());
    hovered_ = point;
    if (!grabbed_) return hover(point);
    if (!dragged_ && std::abs(point.x() - grabbed_->x()) < QApplication::startDragDistance() / 2) return;
    dragged_ = true;
    if (markStart_) {
        const Timestamp time =
            std::clamp(scale.timeAt(point.x()), view_.visible().start, view_.visible().end);
        view_.mark(TimeRange{std::min(*markStart_, time), std::max(*markStart_, time)});
    } else {
        view_.pan(static_cast<double>(grabbed_->x() - point.x()) / scale.width());
    }
    grabbed_ = point;
}

void Navigator::onRelease(const QMouseEvent& event) {
    if (event.button() != Qt::LeftButton) return;
    if (grabbed_ && !dragged_) {
        view_.mark(std::nullopt);
        view_.select(pressedItem_);
        // A click on an event pins that very event. A block lasts, so there it pins the time under the
        // pointer.
        const Scale scale(view_, widget_->width());
        const Timestamp start = describe(view_.recording(), pressedItem_).range.start;
        const bool isOnEvent = pressedItem_.index() != 0 && std::abs(scale.xOf(start) - event.pos().x()) <= 4;
        view_.pin(isOnEvent ? start : scale.timeAt(event.pos().x()));
    }
    grabbed_.reset();
}

QString toolTipFor(const Description& description) {
    constexpr std::size_t kLongest = 90;
    const auto clipped = [](const std::string& text) {
        return escaped(text.substr(0, kLongest)) + (text.size() > kLongest ? "…" : "");
    };
    QString html = "<nobr><b>" + clipped(description.title) + "</b></nobr><br><nobr>" +
                   escaped(description.context) + "</nobr><table>";
    for (const Fact& fact : description.facts) {
        html += "<tr><td><nobr>" + escaped(fact.label) + "&nbsp;&nbsp;</nobr></td><td><nobr>" +
                clipped(fact.value) + "</nobr></td></tr>";
    }
    html += "</table>";
    // The name is broken into lines here, since it has too few spaces for Qt to wrap it.
    constexpr qsizetype kLine = 100, kMostLines = 12;
    const QString name = qt(description.fullTitle);
    for (qsizetype at = 0; at < std::min(name.size(), kLine * kMostLines); at += kLine)
        html += "<br><nobr><small>" + name.mid(at, kLine).toHtmlEscaped() + "</small></nobr>";
    return name.size() > kLine * kMostLines ? html + "…" : html;
}

} // namespace vramscope::ui
