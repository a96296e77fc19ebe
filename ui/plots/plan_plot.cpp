#include "ui/plots/plan_plot.h"

#include "ui/plots/axis_tickers.h"
#include "ui/plots/theme.h"

namespace vramscope::ui {

PlanPlot::PlanPlot() : plot_(new QCustomPlot) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(plot_);
    plot_->setObjectName("planCanvas");
    plot_->yAxis->setTicker(QSharedPointer<ByteTicker>::create());
    plot_->yAxis->setSubTicks(false);
    plot_->xAxis->setTicks(false);
    plot_->xAxis->grid()->setVisible(false);
    plot_->xAxis->setRange(0, plan::kCurvePoints - 1);
    plot_->axisRect()->setMinimumMargins({0, 8, 8, 2});
    plot_->plotLayout()->addElement(1, 0, plot_->legend);
    plot_->plotLayout()->setRowStretchFactor(1, 0.001);
    plot_->plotLayout()->setRowSpacing(0);
    plot_->legend->setFillOrder(QCPLegend::foColumnsFirst);
    plot_->legend->setWrap(3);
    plot_->legend->setBorderPen(Qt::NoPen);
    plot_->legend->setBrush(Qt::NoBrush);
    plot_->legend->setIconSize(18, 8);
    plot_->legend->setMargins({60, 0, 0, 2});
    plot_->legend->setRowSpacing(0);
    draw(nullptr, false);
}

void PlanPlot::draw(const plan::Outcome* outcome, bool hasCache) {
    // A limit far above the curves would flatten them.
    constexpr double kFurthestLimit = 2, kHeadroom = 1.05;
    const Theme theme(palette());
    plot_->clearGraphs();
    plot_->setBackground(theme.background);
    plot_->legend->setVisible(outcome != nullptr);
    plot_->legend->setTextColor(theme.text);
    plot_->yAxis->setTickLabelColor(theme.muted);
    plot_->yAxis->grid()->setPen(theme.line);
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setVisible(outcome != nullptr);
        axis->setBasePen(theme.line);
        axis->setTickPen(theme.line);
    }
    double highest = 1;
    const auto add = [&](const QString& name, const std::vector<plan::Level>& levels,
                         std::int64_t plan::Level::*total, const QPen& pen) {
        QCPGraph* graph = plot_->addGraph();
        graph->setName(name);
        graph->setPen(pen);
        for (std::size_t i = 0; i < levels.size(); ++i) {
            graph->addData(static_cast<double>(i), static_cast<double>(levels[i].*total));
            highest = std::max(highest, static_cast<double>(levels[i].*total));
        }
        return graph;
    };
    if (outcome != nullptr) {
        const QColor allocated = theme.of(Series::Allocated);
        add(tr("recorded"), outcome->recorded, &plan::Level::allocated, allocated)
            ->setBrush(withAlpha(allocated, 50));
        add(tr("predicted"), outcome->curve, &plan::Level::allocated, theme.prediction)
            ->setAntialiased(false);
        if (hasCache) {
            add(tr("recorded reserved"), outcome->recorded, &plan::Level::reserved,
                {theme.of(Series::Reserved), 1, Qt::DashLine});
            add(tr("predicted reserved"), outcome->curve, &plan::Level::reserved,
                {theme.prediction, 1, Qt::DashLine});
        }
        if (outcome->limit && static_cast<double>(*outcome->limit) < kFurthestLimit * highest)
            add(tr("limit"), {plan::kCurvePoints, {*outcome->limit}}, &plan::Level::allocated, theme.alarm);
    }
    plot_->yAxis->setRange(0, kHeadroom * highest);
    plot_->replot(QCustomPlot::rpQueuedRefresh);
}

} // namespace vramscope::ui
