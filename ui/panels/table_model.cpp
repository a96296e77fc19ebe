#include "ui/panels/table_model.h"

#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QVariant alignmentOf(int column) {
    return static_cast<int>(Qt::AlignVCenter | (column == 0 ? Qt::AlignLeft : Qt::AlignRight));
}

} // namespace

void TableModel::setTable(Table table) {
    const int rows = static_cast<int>(table.rows.size());
    largest_.fill(1);
    for (const Table::Row& row : table.rows) {
        for (std::size_t i = 0; i < largest_.size(); ++i) largest_[i] = std::max(largest_[i], row.values[i]);
    }
    if (table.headings.size() != table_.headings.size()) {
        beginResetModel();
        table_ = std::move(table);
        rows_ = rows;
        endResetModel();
        return;
    }
    if (rows < rows_) {
        beginRemoveRows({}, rows, rows_ - 1);
        rows_ = rows;
        endRemoveRows();
    }
    table_ = std::move(table);
    const int lastColumn = columnCount({}) - 1;
    if (rows_ > 0) emit dataChanged(index(0, 0), index(rows_ - 1, lastColumn));
    emit headerDataChanged(Qt::Horizontal, 0, lastColumn);
    if (rows > rows_) {
        beginInsertRows({}, rows_, rows - 1);
        rows_ = rows;
        endInsertRows();
    }
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : rows_;
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.headings.size()) + 1;
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole) return alignmentOf(index.column());
    const Table::Row& row = table_.rows[index.row()];
    if (index.column() == 0) {
        const Table::Name& name = table_.names[row.name];
        return role == Qt::DisplayRole   ? qt(name.shown)
               : role == Qt::ToolTipRole ? plainToolTip(name.full)
                                         : QVariant();
    }
    const std::size_t column = index.column() - 1;
    const std::int64_t value = row.values[column];
    if (role == Qt::DisplayRole) return qt(formatValue(value, table_.headings[column].unit));
    if (role == ValueRole) return static_cast<qlonglong>(value);
    if (role == ShareRole && table_.headings[column].hasBars)
        return static_cast<double>(value) / static_cast<double>(largest_[column]);
    return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
    if (role == Qt::TextAlignmentRole) return alignmentOf(section);
    if (role == Qt::DisplayRole)
        return qt(section == 0 ? table_.nameTitle : table_.headings[section - 1].title);
    if (role == Qt::ToolTipRole && section > 0) return qt(table_.headings[section - 1].explanation);
    return {};
}

} // namespace vramscope::ui
