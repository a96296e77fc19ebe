#pragma once

#include <QAbstractScrollArea>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// A scrolling picture made of labelled boxes, each of which may stand for a block.
class BoxCanvas : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Box {
        QRectF rect;
        QColor fill; // Invalid for a line of text.
        QString label;
        MemoryEventId block;
        std::size_t tag = 0; // For the subclass.
        Qt::BrushStyle pattern = Qt::NoBrush;
        QColor outline;
    };

    explicit BoxCanvas(ViewState& view);

    const std::vector<Box>& boxes() const { return boxes_; }

protected:
    /// For the viewport's width.
    virtual std::vector<Box> layOut() const = 0;
    virtual QString explanationOf(const Box& box) const = 0;
    virtual void open(const Box&) {}

    /// `whyEmpty` is shown if there are no boxes.
    void rebuild(MemorySpace space, const QString& whyEmpty);

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

    ViewState& view() const { return view_; }
    MemorySpace space() const { return space_; }

private:
    const Box* boxAt(QPointF point) const;

    ViewState& view_;
    std::vector<Box> boxes_;
    MemorySpace space_ = kCpu;
    QString whyEmpty_;
};

} // namespace vramscope::ui
