#pragma once

#include <QHeaderView>
#include <QTableView>

#include "ui/panels/table_model.h"

namespace vramscope::ui {

/// A compact view of a TableModel, with bars behind its numbers.
class TableGrid : public QTableView {
    Q_OBJECT

public:
    explicit TableGrid(TableModel& model);

    /// Hides the columns that are empty, and gives the name all the room that the numbers can spare.
    void fitColumns();
    /// Whether the point is on the triangle that opens or closes a tree's row.
    bool isOnBranch(QPoint point) const;
    /// With tabs between the cells, as spreadsheets take them.
    void copySelectedRows() const;
    void copyTable() const;

protected:
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    const TableModel& model_;
};

} // namespace vramscope::ui
