#pragma once

#include <QWidget>

#include "core/analysis/compare/diff.h"
#include "ui/panels/table_grid.h"
#include "ui/state/view_state.h"

class QComboBox;
class QLabel;

namespace vramscope::ui {

/// What has changed since the run that the view compares with.
class DiffPanel : public QWidget {
    Q_OBJECT

public:
    explicit DiffPanel(ViewState& view);

private:
    void recompute();
    void showChanges();

    ViewState& view_;
    TableModel model_;
    TableGrid* grid_;
    QComboBox* subject_;
    QLabel* measures_;
    std::optional<Diff> diff_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
