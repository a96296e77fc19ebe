#pragma once

#include <QToolBar>

#include "ui/shell/menus/actions.h"
#include "ui/state/document.h"

class QComboBox;
class QLabel;

namespace vramscope::ui {

class MainToolbar : public QToolBar {
    Q_OBJECT

public:
    MainToolbar(const Actions& actions, const Document& document, ViewState& view);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void refresh();
    void refreshChoices();

    const Document& document_;
    ViewState& view_;
    QLabel* state_;
    QLabel* title_;
    QComboBox* device_;
    QComboBox* axis_;
    QAction* devicePlace_ = nullptr;
};

} // namespace vramscope::ui
