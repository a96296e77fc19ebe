#pragma once

#include <QHeaderView>
#include <QTableView>

#include "ui/panels/table_model.h"

namespace vramscope::ui {

/// A compact view of a TableModel, with bars behind its numbers.
class TableGrid : public QTableView {
public:
    explicit TableGrid(TableModel& model);

    /// Hides the columns that are empty, and gives the name all the room that the numbers can spare.
    void fitColumns();
    /// Whether the point is on the triangle that opens or closes a tree's row.
    bool isOnBranch(QPoint point) const;

protected:
    void resizeEvent(QResizeEvent* event) override;
    /// Copies the chosen rows.
    void keyPressEvent(QKeyEvent* event) override;

private:
    const TableModel& model_;
};

} // namespace vramscope::ui
