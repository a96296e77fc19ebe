// The menus after File and Capture. Those that return actions return what needs an open recording.
#pragma once

#include <QMenu>
#include <functional>

namespace vramscope::ui {

class Commands;
class RecordingPage;
class ViewState;

inline QAction* addEntry(QMenu* menu, const char* name, const QString& text, const QKeySequence& keys,
                         const std::function<void()>& function) {
    QAction* action = menu->addAction(text);
    action->setObjectName(name);
    action->setShortcut(keys);
    QObject::connect(action, &QAction::triggered, menu, function);
    return action;
}

QList<QAction*> fillEditMenu(QMenu* menu, QWidget& window, ViewState& view, RecordingPage& page);
QList<QAction*> fillViewMenu(QMenu* menu, QWidget& window, ViewState& view, RecordingPage& page);
QList<QAction*> fillGoMenu(QMenu* menu, ViewState& view, RecordingPage& page);
void fillHelpMenu(QMenu* menu, QWidget& window);

} // namespace vramscope::ui
