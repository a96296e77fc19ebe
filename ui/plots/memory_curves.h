#pragma once

#include <qcustomplot.h>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// The allocated, active and reserved curves, painted column by column into an image. QPainter takes seconds
/// to fill a dense curve.
class MemoryCurves : public QCPAbstractPlottable {
public:
    MemoryCurves(QCPAxis* keyAxis, QCPAxis* valueAxis, const ViewState& view);

    /// One for each device pixel.
    void setColumns(std::vector<TotalsExtent> columns) { columns_ = std::move(columns); }

    double selectTest(const QPointF&, bool, QVariant*) const override { return -1; }
    QCPRange getKeyRange(bool& found, QCP::SignDomain) const override;
    QCPRange getValueRange(bool& found, QCP::SignDomain, const QCPRange&) const override;

protected:
    void draw(QCPPainter* painter) override;
    void drawLegendIcon(QCPPainter*, const QRectF&) const override {}

private:
    const ViewState& view_;
    std::vector<TotalsExtent> columns_;
};

inline std::int64_t valueOf(const MemoryTotals& totals, Series series) {
    return series == Series::Allocated ? totals.allocated
           : series == Series::Active  ? totals.active
                                       : totals.reserved;
}

} // namespace vramscope::ui
