#pragma once

#include <QHeaderView>
#include <QTableView>

#include "ui/panels/table_model.h"

namespace vramscope::ui {

/// A compact view of a TableModel, with bars behind its numbers.
class TableGrid : public QTableView {
public:
    explicit TableGrid(TableModel& model);

    /// Gives the name all the room that the numbers can spare.
    void fitColumns();
};

} // namespace vramscope::ui
