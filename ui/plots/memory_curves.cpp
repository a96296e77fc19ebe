#include "ui/plots/memory_curves.h"

#include "ui/plots/theme.h"

namespace vramscope::ui {

MemoryCurves::MemoryCurves(QCPAxis* keyAxis, QCPAxis* valueAxis, const ViewState& view)
    : QCPAbstractPlottable(keyAxis, valueAxis), view_(view) {}

QCPRange MemoryCurves::getKeyRange(bool& found, QCP::SignDomain) const {
    found = false;
    return {};
}

QCPRange MemoryCurves::getValueRange(bool& found, QCP::SignDomain, const QCPRange&) const {
    std::int64_t highest = kUnknown;
    for (const TotalsExtent& column : columns_) {
        for (const Series series : kAllSeries) {
            if (view_.isShown(series)) highest = std::max(highest, valueOf(column.high, series));
        }
    }
    found = highest != kUnknown;
    return {0, static_cast<double>(std::max<std::int64_t>(0, highest))};
}

void MemoryCurves::draw(QCPPainter* painter) {
    const QRect area = keyAxis()->axisRect()->rect();
    const double pixelRatio = parentPlot()->bufferDevicePixelRatio();
    const int height = qRound(area.height() * pixelRatio);
    if (columns_.empty() || height <= 0) return;
    QImage image(static_cast<int>(columns_.size()), height, QImage::Format_ARGB32_Premultiplied);
    image.fill(Qt::transparent);
    auto* const pixels = reinterpret_cast<QRgb*>(image.bits());
    const qsizetype stride = image.bytesPerLine() / 4;

    const double rowsPerByte = (height - 1) / valueAxis()->range().size();
    const double floor = valueAxis()->range().lower;
    const auto rowOf = [&](std::int64_t bytes) {
        return height - 1 -
               static_cast<int>(
                   std::clamp((static_cast<double>(bytes) - floor) * rowsPerByte, -10.0, height + 10.0));
    };
    const auto fill = [&](std::size_t x, int top, int bottom, QRgb color) {
        for (int y = std::max(0, top); y <= std::min(height - 1, bottom); ++y) pixels[y * stride + x] = color;
    };
    const int thickness = qRound(pixelRatio);
    const Theme theme(parentPlot()->palette());

    // Active goes under allocated, so it only shows where another stream holds freed blocks.
    for (const Series series : {Series::Active, Series::Allocated, Series::Reserved}) {
        if (!view_.isShown(series)) continue;
        const QRgb line = theme.of(series).rgb();
        const QRgb shade =
            qPremultiply(withAlpha(theme.of(series), series == Series::Active ? 130 : 65).rgba());
        for (std::size_t x = 0; x < columns_.size(); ++x) {
            const std::int64_t high = valueOf(columns_[x].high, series);
            if (high == kUnknown) continue;
            const int lowRow = rowOf(valueOf(columns_[x].low, series));
            if (series != Series::Reserved && !view_.blockColoring()) fill(x, lowRow, height, shade);
            fill(x, rowOf(high) - thickness, lowRow, line);
        }
    }
    painter->drawImage(area, image);
}

} // namespace vramscope::ui
