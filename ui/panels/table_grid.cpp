#include "ui/panels/table_grid.h"

#include <QApplication>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QMenu>
#include <QPainter>
#include <QStyledItemDelegate>

#include "core/report/csv.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr int kIndent = 14;

class CellDelegate : public QStyledItemDelegate {
public:
    CellDelegate(const TableModel& model, QObject* parent) : QStyledItemDelegate(parent), model_(model) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (index.column() == 0 && !model_.table().parents.empty())
            return paintBranch(painter, option, index);
        QRectF bar = option.rect.adjusted(8, 3, 0, -3);
        bar.setWidth(bar.width() * std::max(0.0, index.data(TableModel::ShareRole).toDouble()));
        painter->fillRect(bar, withAlpha(Theme(option.palette).accent, 70));
        QStyledItemDelegate::paint(painter, option, index);
    }

private:
    void paintBranch(QPainter* painter, QStyleOptionViewItem option, const QModelIndex& index) const {
        const Table::Row& row = model_.table().rows[index.row()];
        const bool isSelected = option.state.testFlag(QStyle::State_Selected);
        if (isSelected) painter->fillRect(option.rect, option.palette.highlight());
        option.rect.setLeft(option.rect.left() + (row.depth + 1) * kIndent);
        painter->setPen(isSelected ? option.palette.highlightedText().color() : Theme(option.palette).muted);
        if (row.branch != Table::Branch::Leaf)
            painter->drawText(
                QRect(option.rect.left() - kIndent, option.rect.top(), kIndent, option.rect.height()),
                Qt::AlignCenter, row.branch == Table::Branch::Open ? "▾" : "▸");
        option.textElideMode = Qt::ElideLeft; // The start of a path is that of the row above.
        QStyledItemDelegate::paint(painter, option, index);
    }

    const TableModel& model_;
};

} // namespace

TableGrid::TableGrid(TableModel& model) : model_(model) {
    setModel(&model);
    setItemDelegate(new CellDelegate(model, this));
    setShowGrid(false);
    setWordWrap(false);
    setFrameShape(QFrame::NoFrame);
    setSelectionBehavior(QAbstractItemView::SelectRows);
    setSelectionMode(QAbstractItemView::SingleSelection);
    setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
}

void TableGrid::fitColumns() {
    constexpr std::size_t kMeasuredNames = 200;
    const Table& table = model_.table();
    const QFontMetrics metrics = fontMetrics();
    std::vector<int> widths;
    int numbers = 0;
    int shown = 0;
    for (std::size_t i = 0; i < table.headings.size(); ++i) {
        const Table::Heading& heading = table.headings[i];
        const char* sample = heading.unit == Unit::Moment   ? "00.000000 s"
                             : heading.unit == Unit::Triple ? "00000×000"
                             : heading.unit == Unit::Count  ? "000,000"
                                                            : "+000 MiB";
        const int width = std::max(metrics.horizontalAdvance(sample) + 10,
                                   metrics.horizontalAdvance(QString::fromStdString(heading.title)) + 22);
        numbers += widths.emplace_back(table.knows(i) ? width : 0);
        shown += table.knows(i) ? 1 : 0;
    }
    int longestName = 0;
    for (std::size_t i = 0; i < std::min(kMeasuredNames, table.rows.size()); ++i)
        longestName = std::max(longestName, metrics.horizontalAdvance(QString::fromStdString(
                                                table.names[table.rows[i].name].shown.substr(0, 120))) +
                                                (table.rows[i].depth + 2) * kIndent);
    // Where there is too much room, bars get some. Where there is too little, the last columns scroll, and
    // none shows in part: "5.9" is not "5.97 ms".
    int room = viewport()->width() - numbers;
    const int extra = std::clamp((room - longestName) / std::max(1, shown), 0, metrics.height() * 3);
    const int leastName = std::min(longestName, viewport()->width() / 4);
    for (auto last = widths.rbegin(); room < leastName && last != widths.rend(); ++last) room += *last;
    setColumnWidth(0, room - extra * shown);
    for (int i = 0; i < std::ssize(widths); ++i) {
        setColumnHidden(i + 1, widths[i] == 0);
        setColumnWidth(i + 1, widths[i] + extra);
    }
}

bool TableGrid::isOnBranch(QPoint point) const {
    const QModelIndex index = indexAt(point);
    if (index.column() != 0) return false;
    const Table::Row& row = model_.table().rows[index.row()];
    return row.branch != Table::Branch::Leaf &&
           point.x() - visualRect(index).left() < (row.depth + 1) * kIndent + 2;
}

void TableGrid::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) fitColumns();
}

void TableGrid::copySelectedRows() const {
    std::string text;
    for (int row = 0; row < model_.rowCount({}); ++row) {
        if (selectionModel()->isRowSelected(row)) text += tabbedRow(model_.table(), model_.table().rows[row]);
    }
    if (!text.empty()) QApplication::clipboard()->setText(qt(text));
}

void TableGrid::copyTable() const {
    QApplication::clipboard()->setText(qt(tabbedTable(model_.table())));
}

void TableGrid::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Copy"), this, &TableGrid::copySelectedRows)
        ->setEnabled(selectionModel()->hasSelection());
    menu->addAction(tr("Copy the &table"), this, &TableGrid::copyTable);
    menu->popup(event->globalPos());
}

} // namespace vramscope::ui
