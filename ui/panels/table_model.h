#pragma once

#include <QAbstractTableModel>

#include "core/present/tables/tables.h"

namespace vramscope::ui {

/// Shows a Table that is already sorted and filtered. Column 0 is the name.
class TableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Role { ValueRole = Qt::UserRole, ShareRole };

    using QAbstractTableModel::QAbstractTableModel;

    const Table& table() const { return table_; }
    /// Keeps the scroll position if the columns stay the same.
    void setTable(Table table);

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    Table table_;
    int rows_ = 0;
    decltype(Table::Row::values) largest_{};
};

} // namespace vramscope::ui
