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

    const double rowsPerByte = (height - 1) / valueAxis()->range().size();
    const double floor = valueAxis()->range().lower;
    const auto rowOf = [&](std::int64_t bytes) {
        return height - 1 -
               static_cast<int>(
                   std::clamp((static_cast<double>(bytes) - floor) * rowsPerByte, -10.0, height + 10.0));
    };
    const int thickness = qRound(pixelRatio);
    const Theme theme(parentPlot()->palette());

    // For each column: the first row of the line, its last, and the first row of the shade below it.
    struct Curve {
        std::vector<int> top, bottom, shadeTop;
        QRgb line, shade;
    };
    std::vector<Curve> curves;
    // Active goes under allocated, so it only shows where another stream holds freed blocks.
    for (const Series series : {Series::Active, Series::Allocated, Series::Reserved}) {
        if (!view_.isShown(series)) continue;
        const std::vector<int> none(columns_.size(), INT_MAX);
        Curve& curve = curves.emplace_back(
            Curve{none, none, none, theme.of(series).rgb(),
                  qPremultiply(withAlpha(theme.of(series), series == Series::Active ? 130 : 65).rgba())});
        for (std::size_t x = 0; x < columns_.size(); ++x) {
            const std::int64_t high = valueOf(columns_[x].high, series);
            if (high == kUnknown) continue;
            curve.top[x] = rowOf(high) - thickness;
            curve.bottom[x] = rowOf(valueOf(columns_[x].low, series));
            if (series != Series::Reserved && !view_.blockColoring()) curve.shadeTop[x] = curve.bottom[x];
        }
    }
    // Row by row, which the compiler turns into vector code.
    for (int y = 0; y < height; ++y) {
        QRgb* __restrict const pixels = reinterpret_cast<QRgb*>(image.scanLine(y));
        const std::size_t count = columns_.size();
        std::fill_n(pixels, count, 0);
        for (const Curve& curve : curves) {
            const int *top = curve.top.data(), *bottom = curve.bottom.data(),
                      *shadeTop = curve.shadeTop.data();
            const QRgb line = curve.line, shade = curve.shade;
            for (std::size_t x = 0; x < count; ++x) {
                const QRgb under = y >= shadeTop[x] ? shade : pixels[x];
                pixels[x] = ((y >= top[x]) & (y <= bottom[x])) != 0 ? line : under;
            }
        }
    }
    painter->drawImage(area, image);
}

} // namespace vramscope::ui
