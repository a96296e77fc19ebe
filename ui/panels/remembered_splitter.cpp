#include "ui/panels/remembered_splitter.h"

#include <QSettings>

namespace vramscope::ui {

RememberedSplitter::RememberedSplitter(Qt::Orientation orientation, std::initializer_list<QWidget*> widgets)
    : QSplitter(orientation) {
    setChildrenCollapsible(false);
    setHandleWidth(4);
    for (QWidget* widget : widgets) addWidget(widget);
    connect(this, &QSplitter::splitterMoved, this, [this] {
        QStringList numbers;
        // The sizes are stored as shares. A part that is hidden now keeps its default share, so that it has
        // room when another file shows it.
        const QList<int> pixels = sizes();
        const int length = std::max(1, std::accumulate(pixels.begin(), pixels.end(), 0));
        for (int i = 0; i < count(); ++i)
            numbers << QString::number(pixels[i] > 0 ? pixels[i] * 10'000 / length : shares_[i]);
        QSettings().setValue("splitters/" + objectName(), numbers);
    });
}

void RememberedSplitter::arrange(const QString& name, const QList<int>& shares) {
    setObjectName(name);
    shares_ = shares;
    QList<int> remembered;
    for (const QString& number : QSettings().value("splitters/" + name).toStringList())
        remembered << std::clamp(number.toInt(), 1, 10'000);
    setSizes(remembered.size() == shares.size() ? remembered : shares);
}

void RememberedSplitter::useSharesIn(const QWidget& parent) {
    for (RememberedSplitter* splitter : parent.findChildren<RememberedSplitter*>())
        splitter->setSizes(splitter->shares_);
}

void RememberedSplitter::forgetAll() {
    QSettings().remove("splitters");
}

} // namespace vramscope::ui
