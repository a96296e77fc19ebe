#pragma once

#include <QSplitter>

namespace vramscope::ui {

/// Comes back, in later runs too, where the user last dragged it.
class RememberedSplitter : public QSplitter {
    Q_OBJECT

public:
    RememberedSplitter(Qt::Orientation orientation, std::initializer_list<QWidget*> widgets);

    /// Takes the sizes remembered as `name`, or else `shares`: large numbers, which are scaled to fit.
    void arrange(const QString& name, const QList<int>& shares);

    /// Gives every such splitter inside `parent` its default shares, without changing what is remembered.
    static void useSharesIn(const QWidget& parent);
    static void forgetAll();

private:
    QList<int> shares_;
};

} // namespace vramscope::ui
