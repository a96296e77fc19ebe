#pragma once

#include <QWidget>

#include "ui/plots/navigator.h"

class QCheckBox;
class QComboBox;
class QCustomPlot;
class QLabel;

namespace vramscope::ui {

class BlockLayer;
class MemoryCurves;
class PositionTicker;

/// One device's memory over the shared axis, as curves or stacked blocks, with a legend that switches them.
class MemoryPlot : public QWidget, public Inspectable {
    Q_OBJECT

public:
    explicit MemoryPlot(ViewState& view);

    /// Leaves only the time axis, the phases and one line of text.
    void setCollapsed(bool collapsed);

    Selection itemAt(QPoint point) const override;
    QString explanationAt(QPoint point) const override;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void addLegend();
    void applyTheme();
    void refresh();
    /// Sets the range of bytes, and has the blocks drawn for it.
    void frameBytes(const std::vector<Timestamp>& edges);
    double fittedCeiling(double plotHeight) const;

    ViewState& view_;
    QCustomPlot* plot_;
    MemoryCurves* curves_;
    QSharedPointer<PositionTicker> positionTicker_;
    BlockLayer* blocks_;
    std::vector<TotalsExtent> earlierRun_; // By column.
    std::optional<std::pair<double, double>> zoomedBytes_;
    QLabel* title_ = nullptr;
    QComboBox* coloring_ = nullptr;
    QLabel* phaseKey_ = nullptr;
    std::array<QCheckBox*, 3> switches_{};
};

} // namespace vramscope::ui
