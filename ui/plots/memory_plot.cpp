#include "ui/plots/memory_plot.h"

#include "core/analysis/labels.h"
#include "core/analysis/overview.h"
#include "core/analysis/samplers.h"
#include "core/base/text.h"
#include "ui/plots/axis_tickers.h"
#include "ui/plots/memory_curves.h"
#include "ui/plots/memory_markers.h"

namespace vramscope::ui {
namespace {

/// Draws with a function on one of the plot's layers.
class Overlay : public QCPLayerable {
public:
    Overlay(QCustomPlot* plot, const QString& layer, const ViewState& view,
            void (*paint)(const MemoryCanvas&))
        : QCPLayerable(plot, layer), view_(view), paint_(paint) {}

protected:
    QRect clipRect() const override { return parentPlot()->axisRect()->rect(); }
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
    void draw(QCPPainter* painter) override {
        const QCustomPlot& plot = *parentPlot();
        painter->setFont(plot.font());
        paint_({*painter, view_, Scale(view_, plot.width()), Theme(plot.palette()), clipRect(),
                plot.yAxis->range().upper});
    }

private:
    const ViewState& view_;
    void (*paint_)(const MemoryCanvas&);
};

void drawCursor(const MemoryCanvas& canvas) {
    drawSharedOverlays(canvas.painter, canvas.view, canvas.scale, canvas.theme, canvas.area.top(),
                       canvas.area.bottom() + 1);
}

} // namespace

MemoryPlot::MemoryPlot(ViewState& view)
    : view_(view),
      plot_(new QCustomPlot(this)),
      curves_(new MemoryCurves(plot_->xAxis, plot_->yAxis, view)),
      positionTicker_(new PositionTicker) {
    plot_->setObjectName("memoryCanvas");
    plot_->axisRect()->setAutoMargins(QCP::msNone);
    plot_->axisRect()->setMargins({Scale::kLeft, fontMetrics().height() + 8, Scale::kRightMargin, 9});
    plot_->xAxis->setVisible(false);
    plot_->xAxis2->setVisible(true);
    plot_->xAxis2->setTicker(positionTicker_);
    plot_->xAxis2->grid()->setVisible(true);
    plot_->yAxis->setTicker(QSharedPointer<ByteTicker>::create());
    new Overlay(plot_, "background", view, drawPhases);
    new Overlay(plot_, "axes", view, drawMarkers);
    new Overlay(plot_, "overlay", view, drawCursor);
    new Navigator(plot_, *this, view);
    addLegend();
    applyTheme();
    setCollapsed(false);

    for (const auto signal : {&ViewState::grew, &ViewState::viewChanged, &ViewState::selectionChanged}) {
        connect(&view, signal, this, &MemoryPlot::refresh);
    }
    connect(&view, &ViewState::cursorMoved, this, [this] { plot_->layer("overlay")->replot(); });
}

void MemoryPlot::setCollapsed(bool collapsed) {
    const int collapsedHeight = 3 * fontMetrics().height() + 20;
    setMinimumHeight(collapsed ? collapsedHeight : 150);
    setMaximumHeight(collapsed ? collapsedHeight : QWIDGETSIZE_MAX);
    for (QCheckBox* box : switches_) box->setVisible(!collapsed);
    phaseKey_->setVisible(!collapsed);
    plot_->yAxis->grid()->setVisible(!collapsed);
    title_->parentWidget()->adjustSize();
}

void MemoryPlot::addLegend() {
    auto* legend = new QWidget(this);
    auto* layout = new QVBoxLayout(legend);
    layout->setContentsMargins(8, 4, 0, 0);
    layout->setSpacing(3);
    layout->addWidget(title_ = new QLabel);
    title_->setFixedWidth(Scale::kLeft - 50);
    const std::array explanations{tr("Held by tensors"),
                                  tr("Allocated, plus freed blocks that another stream still uses"),
                                  tr("Taken from the device by PyTorch's allocator, in use or cached")};
    for (const Series series : kAllSeries) {
        auto* box = switches_[static_cast<std::size_t>(series)] = new QCheckBox(nameOf(series));
        box->setObjectName(nameOf(series));
        box->setToolTip(explanations[static_cast<std::size_t>(series)]);
        box->setChecked(true);
        connect(box, &QCheckBox::toggled, this, [this, series](bool on) { view_.setShown(series, on); });
        layout->addWidget(box);
    }
    layout->addSpacing(6);
    layout->addWidget(phaseKey_ = new QLabel);
    legend->move(0, 0);
}

void MemoryPlot::applyTheme() {
    const Theme theme(palette());
    plot_->setBackground(theme.background);
    QStringList phases;
    for (const PhaseKind kind : {PhaseKind::Forward, PhaseKind::Backward, PhaseKind::Optimizer}) {
        phases << QString("<span style='color:%1'>▌ %2</span>").arg(theme.of(kind).name(), phaseLabel(kind));
    }
    phaseKey_->setText(phases.join("<br>"));
    for (QCPAxis* axis : {plot_->xAxis2, plot_->yAxis}) {
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelColor(theme.muted);
        axis->setTickLabelFont(font());
        axis->grid()->setPen(QPen(withAlpha(theme.muted, 45), 0));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    for (const Series series : kAllSeries) {
        switches_[static_cast<std::size_t>(series)]->setStyleSheet(
            QString(
                "QCheckBox::indicator { width: 9px; height: 9px; border: 2px solid %1; border-radius: 2px; }"
                "QCheckBox::indicator:checked { background: %1; }"
                "QCheckBox::indicator:disabled { border-color: %2; background: none; }")
                .arg(theme.of(series).name(), theme.line.name()));
    }
}

void MemoryPlot::refresh() {
    const Scale scale(view_, plot_->width());
    const DeviceMemory* memory = view_.memory();
    const auto device = view_.device();
    const int columns = qRound(scale.width() * devicePixelRatioF());
    curves_->setColumns(memory != nullptr
                            ? sampleMemory(*memory, scale.edges(columns), view_.recording().range.end)
                            : std::vector<TotalsExtent>());
    for (const Series series : kAllSeries) {
        switches_[static_cast<std::size_t>(series)]->setEnabled(memory != nullptr &&
                                                                valueOf(memory->peak, series) != kUnknown);
    }

    title_->setText(device ? tr("Memory · %1").arg(QString::fromStdString(deviceLabel(*device)))
                           : tr("Memory"));

    bool found = false;
    double highest = std::max(1024.0, curves_->getValueRange(found, QCP::sdBoth, {}).upper);
    // A small job on a large device would be a flat line under the capacity.
    const auto capacity =
        static_cast<double>(device ? view_.recording().deviceInfo(*device).capacity.value_or(0) : 0);
    if (capacity <= 4 * highest) highest = std::max(highest, capacity);
    const double plotHeight = std::max(90, height() - fontMetrics().height() - 17);
    const double labelRoom = 2.3 * fontMetrics().height();
    plot_->yAxis->setRange(0, highest * plotHeight / (plotHeight - labelRoom));
    plot_->yAxis->ticker()->setTickCount(static_cast<int>(plotHeight / 30));
    plot_->yAxis->setTickLabels(found);

    positionTicker_->isByIndex = view_.axis().isByIndex();
    positionTicker_->setTickCount(std::max(2, scale.width() / 90));
    plot_->xAxis2->setRange(scale.firstValue(), scale.lastValue());
    plot_->setBufferDevicePixelRatio(devicePixelRatioF());
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

Selection MemoryPlot::itemAt(QPoint point) const {
    const DeviceMemory* memory = view_.memory();
    const auto device = view_.device();
    if (memory == nullptr || !device) return {};
    const Scale scale(view_, plot_->width());
    const TimeRange near{scale.timeAt(point.x() - 3), scale.timeAt(point.x() + 3)};
    // An OOM's label is at the bottom, on either side of its line.
    const int reach = point.y() > height() - 2 * fontMetrics().height() ? 12 * fontMetrics().height() : 3;
    const TimeRange nearOom{scale.timeAt(point.x() - reach), scale.timeAt(point.x() + reach)};
    const std::size_t oom = memory->ooms.partitionPoint(
        [&](MemoryEventId id) { return memory->events[id].time < nearOom.start; });
    const bool isOnOom =
        oom < memory->ooms.size() && nearOom.contains(memory->events[memory->ooms[oom]].time);
    const MemoryEventId event = isOnOom ? memory->ooms[oom] : highestEventIn(*memory, near);
    return event ? Selection(MemoryEventRef{*device, event}) : Selection();
}

QString MemoryPlot::explanationAt(QPoint point) const {
    const Selection item = itemAt(point);
    const auto* ref = std::get_if<MemoryEventRef>(&item);
    if (ref == nullptr || Scale(view_, plot_->width()).timeAt(point.x()) > view_.recording().range.end)
        return {};
    const DeviceMemory& memory = *view_.memory();
    const MemoryEvent& event = memory.events[ref->event];
    Description description = describe(view_.recording(), item);
    if (event.totals.active > event.totals.allocated)
        description.facts.push_back({"Device active", formatBytes(event.totals.active)});
    if (const auto outside = bytesOutsideTorch(memory, event.time))
        description.facts.push_back({"Outside PyTorch", "≈ " + formatBytes(*outside)});
    return toolTipFor(description);
}

void MemoryPlot::resizeEvent(QResizeEvent*) {
    plot_->resize(size());
    refresh();
}

void MemoryPlot::changeEvent(QEvent* event) {
    if (event->type() != QEvent::PaletteChange) return;
    applyTheme();
    refresh();
}

} // namespace vramscope::ui
