#pragma once

#include <qcustomplot.h>

namespace vramscope::ui {

/// Ticks at powers of two, labelled "512 MiB".
class ByteTicker : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override;
    QString getTickLabel(double tick, const QLocale& locale, QChar format, int precision) override;
};

/// Time or operator index. For time, the first label is absolute and the rest count from it.
class PositionTicker : public QCPAxisTicker {
public:
    bool isByIndex = false;

protected:
    double getTickStep(const QCPRange& range) override;
    QVector<QString> createLabelVector(const QVector<double>& ticks, const QLocale& locale, QChar format,
                                       int precision) override;
};

} // namespace vramscope::ui
