#include "ui/panels/answer_tabs.h"
#include "ui/shell/menus/menus.h"
#include "ui/shell/pages/recording_page.h"

namespace vramscope::ui {
namespace {

/// Keeps what is under the pointer in place.
void zoomAtCursor(ViewState& view, double factor) {
    const Axis axis = view.axis();
    const double first = axis.valueAt(view.visible().start);
    const double width = std::max(1e-6, axis.valueAt(view.visible().end) - first);
    const auto cursor = view.cursor();
    view.zoom(factor, cursor ? std::clamp((axis.valueAt(*cursor) - first) / width, 0.0, 1.0) : 0.5);
}

} // namespace

// The keys are Perfetto's.
QList<QAction*> fillGoMenu(QMenu* menu, ViewState& view, RecordingPage& page) {
    addEntry(menu, "zoomIn", QObject::tr("Zoom &in"), Qt::Key_W, [&view] { zoomAtCursor(view, 0.7); });
    addEntry(menu, "zoomOut", QObject::tr("Zoom &out"), Qt::Key_S, [&view] { zoomAtCursor(view, 1 / 0.7); });
    addEntry(menu, "earlier", QObject::tr("&Earlier"), Qt::Key_A, [&view] { view.pan(-0.15); });
    addEntry(menu, "later", QObject::tr("&Later"), Qt::Key_D, [&view] { view.pan(0.15); });
    addEntry(menu, "fit", QObject::tr("&Fit the selection"), Qt::Key_F, [&view] { view.fit(); });
    addEntry(menu, "showAll", QObject::tr("Show &all"), Qt::Key_0, [&view] { view.showAll(); });
    addEntry(menu, "undoZoom", QObject::tr("&Undo zoom"), QKeySequence::Undo, [&view] { view.undoZoom(); });
    menu->addSeparator();
    addEntry(menu, "peak", QObject::tr("To the &peak"), Qt::Key_P, [&view] {
        const auto space = view.space();
        view.pin(std::nullopt);
        if (space && view.memory()->peakEvent) view.reveal(MemoryEventRef{*space, view.memory()->peakEvent});
    });
    addEntry(menu, "nextFinding", QObject::tr("To the &next finding"), Qt::Key_N,
             [&page] { page.tabs().showNextFinding(); });
    return menu->actions();
}

} // namespace vramscope::ui
