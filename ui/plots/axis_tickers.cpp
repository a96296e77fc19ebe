#include "ui/plots/axis_tickers.h"

#include <cmath>

#include "core/base/text.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QString withoutZeroDecimals(const std::string& text) {
    static const QRegularExpression kZeroDecimals(R"(\.0+ )");
    return qt(text).replace(kZeroDecimals, " ");
}

} // namespace

double ByteTicker::getTickStep(const QCPRange& range) {
    return std::exp2(std::ceil(std::log2(range.size() / mTickCount)));
}

QString ByteTicker::getTickLabel(double tick, const QLocale&, QChar, int) {
    return withoutZeroDecimals(formatBytes(std::llround(tick)));
}

double PositionTicker::getTickStep(const QCPRange& range) {
    const double rough = std::max(1.0, range.size() / mTickCount);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    return power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
}

QVector<QString> PositionTicker::createLabelVector(const QVector<double>& ticks, const QLocale&, QChar, int) {
    QVector<QString> labels;
    for (const double tick : ticks) {
        if (isByIndex) {
            labels << "#" + qt(formatCount(std::llround(tick)));
        } else if (labels.isEmpty()) {
            labels << QString::number(tick / kSecond, 'f', 9).remove(QRegularExpression(R"(\.?0+$)")) + " s";
        } else {
            // Ticks are at round seconds, which hours and minutes would round off.
            const Duration offset = std::llround(tick - ticks.first());
            labels << "+" + withoutZeroDecimals(offset < 1000 * kSecond
                                                    ? formatDuration(offset)
                                                    : std::to_string(offset / kSecond) + " s");
        }
    }
    return labels;
}

} // namespace vramscope::ui
