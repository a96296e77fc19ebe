#include "ui/panels/box_canvas.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "ui/plots/theme.h"

namespace vramscope::ui {

BoxCanvas::BoxCanvas(ViewState& view) : view_(view) {
    setFrameShape(QFrame::NoFrame);
    // A scroll bar that came and went would change the width, and so the layout that decides whether it
    // shows.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    viewport()->setMouseTracking(true);
    connect(&view, &ViewState::selectionChanged, viewport(), qOverload<>(&QWidget::update));
}

void BoxCanvas::rebuild(MemorySpace space, const QString& whyEmpty) {
    space_ = space;
    whyEmpty_ = whyEmpty;
    boxes_ = layOut();
    double bottom = 0;
    for (const Box& box : boxes_) bottom = std::max(bottom, box.rect.bottom());
    verticalScrollBar()->setRange(0, std::max(0, static_cast<int>(bottom) + 4 - viewport()->height()));
    verticalScrollBar()->setPageStep(viewport()->height());
    verticalScrollBar()->setSingleStep(fontMetrics().height());
    viewport()->update();
}

void BoxCanvas::resizeEvent(QResizeEvent*) {
    rebuild(space_, whyEmpty_);
}

void BoxCanvas::changeEvent(QEvent* event) {
    QAbstractScrollArea::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) rebuild(space_, whyEmpty_);
}

void BoxCanvas::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(viewport());
    painter.setPen(theme.text);
    if (boxes_.empty())
        return painter.drawText(viewport()->rect().adjusted(20, 0, -20, 0),
                                Qt::AlignCenter | Qt::TextWordWrap, whyEmpty_);
    const QRectF visible = viewport()->rect().translated(0, verticalScrollBar()->value());
    painter.translate(0, -visible.top());
    const auto* selected = std::get_if<MemoryEventRef>(&view_.selection());
    std::vector<QRectF> highlights;
    for (const Box& box : boxes_) {
        if (box.rect.bottom() < visible.top() || box.rect.top() > visible.bottom()) continue;
        if (box.fill.isValid()) painter.fillRect(box.rect, box.fill);
        if (box.pattern != Qt::NoBrush) painter.fillRect(box.rect, QBrush(theme.muted, box.pattern));
        if (box.outline.isValid()) {
            painter.setPen(box.outline);
            painter.drawRect(box.rect);
        }
        if (selected != nullptr && box.block && *selected == MemoryEventRef{space_, box.block})
            highlights.push_back(box.rect);
        if (box.label.isEmpty() || box.rect.width() < 24) continue;
        painter.setPen(box.fill.isValid() && box.fill.lightness() > 110 ? QColor(0x1C2230) : theme.text);
        const QRectF room = box.rect.adjusted(3, 0, -2, 0);
        painter.drawText(room, Qt::AlignVCenter | Qt::TextSingleLine,
                         fontMetrics().elidedText(box.label, Qt::ElideRight, static_cast<int>(room.width())));
    }
    painter.setPen(QPen(theme.text, 2));
    for (const QRectF& rect : highlights) painter.drawRect(rect);
}

const BoxCanvas::Box* BoxCanvas::boxAt(QPointF point) const {
    point.ry() += verticalScrollBar()->value();
    const auto found = std::find_if(boxes_.rbegin(), boxes_.rend(), [point](const Box& box) {
        return box.fill.isValid() && box.rect.contains(point);
    });
    return found != boxes_.rend() ? &*found : nullptr;
}

void BoxCanvas::mouseMoveEvent(QMouseEvent* event) {
    const Box* box = boxAt(event->position());
    QToolTip::showText(event->globalPosition().toPoint(), box != nullptr ? explanationOf(*box) : QString(),
                       viewport());
}

void BoxCanvas::mousePressEvent(QMouseEvent* event) {
    const Box* box = boxAt(event->position());
    view_.select(box != nullptr && box->block ? Selection(MemoryEventRef{space_, box->block}) : Selection());
}

void BoxCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const Box* box = boxAt(event->position())) open(Box(*box));
}

} // namespace vramscope::ui
