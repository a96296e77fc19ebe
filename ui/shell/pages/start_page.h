#pragma once

#include <QWidget>

class QLabel;
class QListWidget;

namespace vramscope::ui {

/// What the window offers while nothing is open.
class StartPage : public QWidget {
    Q_OBJECT

public:
    StartPage(const QList<QAction*>& actions, QAction* sample);

signals:
    void fileChosen(const QString& path);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLabel* heading_;
    QListWidget* files_;
};

} // namespace vramscope::ui
