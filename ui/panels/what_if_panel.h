#pragma once

#include <QWidget>

#include "core/analysis/allocator/advice.h"
#include "ui/panels/table_grid.h"
#include "ui/state/view_state.h"

class QLabel;
class QLineEdit;

namespace vramscope::ui {

/// Replays under the usual settings and under the user's own. The chosen one is drawn over the memory plot.
class WhatIfPanel : public QWidget {
    Q_OBJECT

public:
    explicit WhatIfPanel(ViewState& view);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void forget();
    void tryUsualSettings();
    void tryOwnSettings();
    void showTrials(std::size_t chosen);
    void choose(std::size_t trial);

    ViewState& view_;
    TableModel model_;
    QLineEdit *settings_, *capacity_;
    TableGrid* grid_;
    QLabel* verdict_;
    Advice advice_;
    std::optional<std::pair<MemorySpace, std::size_t>> replayed_; // The device, and how many events it had.
    LatestJob job_{this};
};

} // namespace vramscope::ui
