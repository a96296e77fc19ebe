#pragma once

#include <QWidget>

#include "ui/plots/navigator.h"

class QCheckBox;
class QCustomPlot;
class QLabel;

namespace vramscope::ui {

class MemoryCurves;
class PositionTicker;

/// One device's memory over the shared axis, with a legend that switches the curves.
class MemoryPlot : public QWidget, public Inspectable {
    Q_OBJECT

public:
    explicit MemoryPlot(ViewState& view);

    /// Leaves only the time axis, the phases and one line of text.
    void setCollapsed(bool collapsed);

    Selection itemAt(QPoint point) const override;
    QString explanationAt(QPoint point) const override;

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void addLegend();
    void applyTheme();
    void refresh();

    ViewState& view_;
    QCustomPlot* plot_;
    MemoryCurves* curves_;
    QSharedPointer<PositionTicker> positionTicker_;
    QLabel* title_ = nullptr;
    QLabel* phaseKey_ = nullptr;
    std::array<QCheckBox*, 3> switches_{};
};

} // namespace vramscope::ui
