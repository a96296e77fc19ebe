#pragma once

#include <QPoint>
#include <QWidget>

#include "ui/state/view_state.h"

class QMouseEvent;
class QWheelEvent;

namespace vramscope::ui {

/// What a plot tells its navigator about a point.
class Inspectable {
public:
    virtual Selection itemAt(QPoint point) const = 0;
    /// Rich text, or nothing.
    virtual QString explanationAt(QPoint point) const = 0;

protected:
    ~Inspectable() = default;
};

/// The mouse on a plot: the wheel zooms, dragging pans, shift-dragging marks a range, and a click selects.
class Navigator : public QObject {
public:
    Navigator(QWidget* widget, const Inspectable& plot, ViewState& view);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool onWheel(const QWheelEvent& event);
    void hover(QPoint point);
    void onMove(const QMouseEvent& event);
    void onRelease(const QMouseEvent& event);

    QWidget* widget_;
    const Inspectable& plot_;
    ViewState& view_;
    std::optional<QPoint> hovered_, grabbed_;
    std::optional<Timestamp> markStart_;
    Selection pressedItem_; // A live view moves on between press and release.
    bool dragged_ = false;
};

QString toolTipFor(const Description& description);

} // namespace vramscope::ui
