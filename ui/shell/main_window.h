#pragma once

#include <QMainWindow>

#include "ui/shell/commands/commands.h"
#include "ui/shell/commands/exports.h"
#include "ui/shell/menus/actions.h"

class QLabel;
class QStackedWidget;

namespace vramscope::ui {

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    Commands& commands() { return commands_; }
    ViewState& view() { return view_; }
    Document& document() { return document_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void showFailures();
    void refresh();
    QString statusText() const;

    ViewState view_;
    Document document_{view_};
    RecordingPage* page_;
    RanksPage* ranks_;
    Exports exports_;
    Commands commands_;
    Actions actions_;
    QToolBar* toolbar_;
    QStackedWidget* pages_;
    QLabel* status_;
};

} // namespace vramscope::ui
