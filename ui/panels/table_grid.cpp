#include "ui/panels/table_grid.h"

#include <QPainter>
#include <QStyledItemDelegate>

#include "ui/plots/theme.h"

namespace vramscope::ui {
namespace {

class BarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QRectF bar = option.rect.adjusted(8, 3, 0, -3);
        bar.setWidth(bar.width() * std::max(0.0, index.data(TableModel::ShareRole).toDouble()));
        painter->fillRect(bar, withAlpha(Theme(option.palette).accent, 70));
        QStyledItemDelegate::paint(painter, option, index);
    }
};

} // namespace

TableGrid::TableGrid(TableModel& model) {
    setModel(&model);
    setItemDelegate(new BarDelegate(this));
    setShowGrid(false);
    setWordWrap(false);
    setFrameShape(QFrame::NoFrame);
    setSelectionBehavior(QAbstractItemView::SelectRows);
    setSelectionMode(QAbstractItemView::SingleSelection);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    QHeaderView* header = horizontalHeader();
    header->setDefaultSectionSize(fontMetrics().horizontalAdvance("Allocated") * 2);
    header->setHighlightSections(false);
}

void TableGrid::fitColumns() {
    constexpr int kFewColumns = 6;
    const int wide = fontMetrics().horizontalAdvance("Allocated") * 2;
    horizontalHeader()->setDefaultSectionSize(model()->columnCount() <= kFewColumns ? wide : wide * 3 / 4);
    horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
}

} // namespace vramscope::ui
