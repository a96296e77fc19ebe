#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/panels/table_grid.h"
#include "ui/state/view_state.h"

class QComboBox;
class QLabel;
class QLineEdit;

namespace vramscope::ui {

/// The top operators, kernels, modules and call sites of the visible range, or what is alive at one moment.
class TablePanel : public QWidget {
    Q_OBJECT

public:
    explicit TablePanel(ViewState& view);

    /// For the row of the tabs.
    QWidget* controls() const { return controls_; }
    void setKind(TableKind kind);
    void focusFilter();
    /// Makes the table that the controls ask for now. With no limit, a tree is a list of all its rows. For
    /// any thread.
    std::function<Table()> tableMaker(std::size_t limit) const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void buildControls();
    void buildGrid();
    void recompute();
    void recomputeSoon();
    void showTable(Table table);
    void sortBy(int section);
    bool isDescending() const;
    void activate(const QModelIndex& index);
    void toggleBranch(const QModelIndex& index);
    Grouping grouping() const;
    void highlightSelection();

    ViewState& view_;
    TableKind kind_ = TableKind::Operators;
    TableModel model_;
    QWidget* controls_;
    QLineEdit* filter_;
    QComboBox *grouping_, *limit_, *scope_, *holders_;
    TableGrid* grid_;
    QLabel* message_;
    QLabel* note_;
    TableOrder order_;
    std::pair<std::string, Selection> chosen_; // The name and event of the row last chosen.
    std::optional<TimeRange> chosenRange_;
    bool isUpdating_ = false;
    Delay throttle_{[this] { recompute(); }};
    QTimer patience_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
