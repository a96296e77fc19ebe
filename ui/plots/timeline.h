#pragma once

#include <QPixmap>

#include "ui/plots/navigator.h"
#include "ui/plots/timeline_layout.h"

class QScrollBar;

namespace vramscope::ui {

class Scale;
struct Theme;

/// Steps, GPU streams, and each thread's ranges, modules and operators, over the shared axis.
class Timeline : public QWidget, public Inspectable {
    Q_OBJECT

public:
    explicit Timeline(ViewState& view);

    Selection itemAt(QPoint point) const override;
    QString explanationAt(QPoint point) const override;
    /// Where a slice or GPU work is drawn. Empty for anything else.
    QRectF rectOf(const Selection& item) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void relayOut();
    void invalidate();
    void showSelection();
    /// The widget's y of the layout's top.
    int originY() const;

    void drawTracks(QPainter& painter, const Scale& scale, const Theme& theme) const;
    void drawLane(QPainter& painter, const std::vector<Timestamp>& edges, TrackId track, std::size_t index,
                  int top) const;
    void drawSteps(QPainter& painter, const Scale& scale, const Theme& theme) const;
    void drawSelection(QPainter& painter, const Theme& theme) const;

    ViewState& view_;
    QScrollBar* scrollBar_;
    std::set<TrackId> expanded_;
    TimelineLayout layout_;
    QPixmap tracks_; // Kept, so that moving the cursor is cheap.
};

} // namespace vramscope::ui
