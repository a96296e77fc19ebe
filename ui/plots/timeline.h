#pragma once

#include <QPixmap>

#include "ui/plots/navigator.h"
#include "ui/plots/timeline_layout.h"
#include "ui/state/strips_state.h"

class QScrollBar;

namespace vramscope::ui {

/// Steps, GPU streams, and each thread's ranges, modules and operators, over the shared axis.
class Timeline : public QWidget, public Inspectable {
    Q_OBJECT

public:
    explicit Timeline(ViewState& view);

    Selection itemAt(QPoint point) const override;
    QString explanationAt(QPoint point) const override;
    /// Where a slice or GPU work is drawn. Empty for anything else.
    QRectF rectOf(const Selection& item) const;
    const TimelineLayout& trackLayout() const { return layout_; }
    /// Collapses or expands all tracks that are not pinned.
    void collapseAll(bool collapsed);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void relayOut();
    void invalidate();
    void showSelection();
    const TimelineLayout::Row* headerAt(QPoint point) const;
    const Strip::Bar* barAt(QPoint point) const;
    void toggle(TrackId track, bool TrackChoice::*choice);

    ViewState& view_;
    QScrollBar* scrollBar_;
    std::map<TrackId, TrackChoice> choices_;
    StripsState strips_;
    TimelineLayout layout_;
    TrackId hovered_; // Whose header the pointer is on.
    Selection shown_; // The selection that was last brought into view.
    QPixmap tracks_;  // Kept, so that moving the cursor is cheap.
};

} // namespace vramscope::ui
