#include <QApplication>
#include <QClipboard>
#include <QLabel>

#include "ui/panels/answer_tabs.h"
#include "ui/panels/details_panel.h"
#include "ui/panels/findings_panel.h"
#include "ui/panels/table_panel.h"
#include "ui/shell/menus/menus.h"
#include "ui/shell/pages/recording_page.h"

namespace vramscope::ui {
namespace {

/// The table with the keyboard focus, or else the first visible one. Null if there is none.
const TableGrid* currentGrid(const QWidget& window) {
    QList<TableGrid*> grids = window.findChildren<TableGrid*>();
    grids.removeIf([](const TableGrid* grid) { return !grid->isVisible(); });
    const auto focused = std::find(grids.begin(), grids.end(), window.focusWidget());
    return focused != grids.end() ? *focused : grids.value(0);
}

void copySelection(const QWidget& window) {
    QWidget* focused = window.focusWidget();
    if (const auto* label = qobject_cast<QLabel*>(focused); label != nullptr && label->hasSelectedText())
        return QApplication::clipboard()->setText(label->selectedText());
    if (focused != nullptr && focused->metaObject()->indexOfSlot("copy()") >= 0) {
        QMetaObject::invokeMethod(focused, "copy");
    } else if (const TableGrid* grid = currentGrid(window)) {
        grid->copySelectedRows();
    }
}

} // namespace

QList<QAction*> fillEditMenu(QMenu* menu, QWidget& window, ViewState& view, RecordingPage& page) {
    addEntry(menu, "copy", QObject::tr("&Copy"), QKeySequence::Copy, [&window] { copySelection(window); });
    addEntry(menu, "copyTable", QObject::tr("Copy the &table"), {"Ctrl+Shift+C"}, [&window] {
        if (const TableGrid* grid = currentGrid(window)) grid->copyTable();
    });
    menu->addAction(page.tabs().details().copyStackAction());
    QList<QAction*> actions{page.tabs().findings().copyAction()};
    menu->addActions(actions);
    menu->addSeparator();
    actions << addEntry(menu, "measure", QObject::tr("&Measure the selection"), Qt::Key_M, [&view] {
        if (view.selection().index() != 0) view.mark(describe(view.recording(), view.selection()).range);
    });
    actions << addEntry(menu, "clear", QObject::tr("C&lear the selection"), Qt::Key_Escape, [&view] {
        view.mark(std::nullopt);
        view.select({});
        view.pin(std::nullopt);
        view.setQuery({});
    });
    menu->addSeparator();
    actions << addEntry(menu, "find", QObject::tr("F&ilter the table"), {"Ctrl+Shift+F"},
                        [&page] { page.tabs().tables().focusFilter(); });
    return actions;
}

} // namespace vramscope::ui
