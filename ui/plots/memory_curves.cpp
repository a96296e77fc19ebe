#include "ui/plots/memory_curves.h"

#include "ui/plots/theme.h"

namespace vramscope::ui {
namespace {

/// For each column: the first row of the line, its last, and the first row of the shade below it.
struct Curve {
    std::vector<int> top, bottom, shadeTop;
    QRgb line, shade;
};

QRgb colorAt(const std::vector<Curve>& curves, int x, int y) {
    QRgb color = 0;
    for (const Curve& curve : curves) {
        if (y >= curve.shadeTop[x]) color = curve.shade;
        if (y >= curve.top[x] && y <= curve.bottom[x]) color = curve.line;
    }
    return color;
}

/// Each row is a copy of the one above, but for the few columns in which a line or a shade begins or ends.
void paint(QImage& image, const std::vector<Curve>& curves) {
    std::vector<std::vector<int>> changesInRow(image.height());
    for (const Curve& curve : curves) {
        for (int x = 0; x < image.width(); ++x) {
            if (curve.top[x] == INT_MAX) continue;
            for (const int y : {curve.top[x], curve.bottom[x] + 1, curve.shadeTop[x]}) {
                if (y < image.height()) changesInRow[std::max(0, y)].push_back(x);
            }
        }
    }
    std::vector<QRgb> row(image.width());
    for (int y = 0; y < image.height(); ++y) {
        for (const int x : changesInRow[y]) row[x] = colorAt(curves, x, y);
        std::ranges::copy(row, reinterpret_cast<QRgb*>(image.scanLine(y)));
    }
}

} // namespace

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
    paint(image, curves);
    painter->drawImage(area, image);
}

} // namespace vramscope::ui
