#include "ui/shell/actions.h"

#include <QMainWindow>
#include <QMenuBar>
#include <QMessageBox>

#include "ui/panels/answer_tabs.h"
#include "ui/plots/timeline.h"
#include "ui/shell/commands.h"
#include "ui/shell/recent_files.h"
#include "ui/shell/recording_page.h"

namespace vramscope::ui {
namespace {

QAction* add(QMenu* menu, const char* name, const QString& text, const QKeySequence& keys,
             const std::function<void()>& function) {
    QAction* action = menu->addAction(text);
    action->setObjectName(name);
    action->setShortcut(keys);
    QObject::connect(action, &QAction::triggered, menu, function);
    return action;
}

void addRecentFiles(QMenu* parent, Commands& commands) {
    QMenu* menu = parent->addMenu(QObject::tr("Open &recent"));
    QObject::connect(parent, &QMenu::aboutToShow, menu, [menu, &commands] {
        menu->clear();
        for (const QString& path : recent_files::list()) {
            add(menu, "recent", QString(path).replace('&', "&&"), {},
                [&commands, path] { commands.open({path}); });
        }
        menu->setEnabled(!menu->isEmpty());
    });
}

/// The keys are Perfetto's. Zooming keeps what is under the pointer in place.
void fillViewMenu(QMenu* menu, ViewState& view, RecordingPage& page) {
    const auto zoom = [&view](double factor) {
        const Axis axis = view.axis();
        const double first = axis.valueAt(view.visible().start);
        const double width = std::max(1e-6, axis.valueAt(view.visible().end) - first);
        const auto cursor = view.cursor();
        view.zoom(factor, cursor ? std::clamp((axis.valueAt(*cursor) - first) / width, 0.0, 1.0) : 0.5);
    };
    add(menu, "zoomIn", QObject::tr("Zoom &in"), Qt::Key_W, [zoom] { zoom(0.7); });
    add(menu, "zoomOut", QObject::tr("Zoom &out"), Qt::Key_S, [zoom] { zoom(1 / 0.7); });
    add(menu, "earlier", QObject::tr("&Earlier"), Qt::Key_A, [&view] { view.pan(-0.15); });
    add(menu, "later", QObject::tr("&Later"), Qt::Key_D, [&view] { view.pan(0.15); });
    add(menu, "fit", QObject::tr("&Fit the selection"), Qt::Key_F, [&view] { view.fit(); });
    add(menu, "showAll", QObject::tr("Show &all"), Qt::Key_0, [&view] { view.showAll(); });
    add(menu, "undoZoom", QObject::tr("&Undo zoom"), QKeySequence::Undo, [&view] { view.undoZoom(); });
    menu->addSeparator();
    add(menu, "peak", QObject::tr("Go to the &peak"), Qt::Key_P, [&view] {
        const auto device = view.device();
        view.pin(std::nullopt);
        if (device && view.memory()->peakEvent)
            view.reveal(MemoryEventRef{*device, view.memory()->peakEvent});
    });
    add(menu, "measure", QObject::tr("&Measure the selection"), Qt::Key_M, [&view] {
        if (view.selection().index() != 0) view.mark(describe(view.recording(), view.selection()).range);
    });
    add(menu, "clear", QObject::tr("&Clear the selection"), Qt::Key_Escape, [&view] {
        view.mark(std::nullopt);
        view.select({});
        view.pin(std::nullopt);
        view.setQuery({});
    });
    add(menu, "find", QObject::tr("Filter the &table"), {"Ctrl+Shift+F"}, [&page] { page.focusFilter(); });
    menu->addSeparator();
    add(menu, "blocks", QObject::tr("Switch the &blocks on or off"), Qt::Key_B, [&view] {
        view.setBlockColoring(view.blockColoring() ? std::nullopt : std::optional(GroupBy::Site));
    });
    add(menu, "collapseAll", QObject::tr("Collapse all trac&ks"), Qt::Key_BracketLeft,
        [&page] { page.timeline().collapseAll(true); });
    add(menu, "expandAll", QObject::tr("E&xpand all tracks"), Qt::Key_BracketRight,
        [&page] { page.timeline().collapseAll(false); });
    menu->addSeparator();
    const QStringList tabs = AnswerTabs::titles();
    for (int tab = 0; tab < AnswerTabs::Changes; ++tab)
        add(menu, "tab", tabs[tab], QKeySequence(tab < 9 ? Qt::Key_1 + tab : 0),
            [&page, tab] { page.tabs().open(static_cast<AnswerTabs::Tab>(tab)); });
    menu->addSeparator();
}

void showAbout(QWidget* window) {
    QMessageBox::about(
        window, QObject::tr("About vramscope"),
        QObject::tr(
            "<h3>vramscope %1</h3><p>A profiler for the GPU memory and kernels of PyTorch jobs.</p>"
            "<p>The source is under the MIT licence. This program links QCustomPlot, and so is under the "
            "GNU GPL, version 3.</p>")
            .arg(VRAMSCOPE_VERSION));
}

} // namespace

Actions::Actions(QMainWindow& window, Commands& commands, ViewState& view, RecordingPage& page) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    QMenu* file = window.menuBar()->addMenu(tr("&File"));
    open = add(file, "open", tr("&Open…"), QKeySequence::Open, [&commands] { commands.chooseAndOpen(); });
    openFolder = add(file, "openFolder", tr("Open &folder…"), {"Ctrl+K"},
                     [&commands] { commands.chooseAndOpenFolder(); });
    add(file, "openS3", tr("Open from S&3…"), {}, [&commands] { commands.chooseAndOpenS3(); });
    addRecentFiles(file, commands);
    join = add(file, "join", tr("&Add snapshot or trace…"), {"Ctrl+Shift+O"},
               [&commands] { commands.chooseAndJoin(); });
    QAction* compare = add(file, "compare", tr("Co&mpare with an earlier run…"), {"Ctrl+M"},
                           [&commands] { commands.chooseAndCompare(); });
    endComparison =
        add(file, "endComparison", tr("Stop comparin&g"), {}, [&view] { view.compareWith(nullptr); });
    backToRanks = add(file, "backToRanks", tr("&Back to the ranks"), QKeySequence::Back,
                      [&commands] { commands.closeRecording(); });
    backToRanks->setIconText(tr("← Ranks"));
    save = add(file, "save", tr("&Save…"), QKeySequence::Save, [&commands] { commands.save(); });
    file->addSeparator();
    exports = {
        add(file, "exportHtml", tr("Export &HTML report…"), {"Ctrl+E"},
            [&commands] { commands.exportHtml(); }),
        add(file, "exportPng", tr("Export view as &PNG…"), {"Ctrl+Shift+E"},
            [&commands] { commands.exportPng(); }),
        add(file, "exportCsv", tr("Export table as CS&V…"), {}, [&commands] { commands.exportCsv(); }),
        add(file, "exportTrace", tr("Export Chrome &trace…"), {}, [&commands] { commands.exportTrace(); }),
        add(file, "exportSnapshot", tr("Export PyTorch s&napshot…"), {},
            [&commands] { commands.exportSnapshot(); })};
    file->addSeparator();
    close = add(file, "close", tr("&Close"), {"Ctrl+W"}, [&commands] { commands.close(); });
    add(file, "quit", tr("&Quit"), {"Ctrl+Q"}, [&window] { window.close(); });

    QMenu* capture = window.menuBar()->addMenu(tr("&Capture"));
    attach = add(capture, "attach", tr("&Attach to process…"), {"Ctrl+T"},
                 [&commands] { commands.chooseAndAttach(); });
    launch = add(capture, "launch", tr("&Launch…"), {"Ctrl+L"}, [&commands] { commands.chooseAndLaunch(); });
    capture->addSeparator();
    follow = add(capture, "follow", tr("&Follow"), Qt::Key_Space,
                 [&view] { view.setFollowing(!view.isFollowing()); });
    follow->setCheckable(true);
    follow->setToolTip(
        tr("Keep the newest data in view (Space). Pausing this does not pause the recording."));
    detach = add(capture, "detach", tr("&Detach"), {"Ctrl+D"}, [&commands] { commands.detach(); });

    QMenu* viewMenu = window.menuBar()->addMenu(tr("&View"));
    fillViewMenu(viewMenu, view, page);
    search = add(viewMenu, "search", tr("&Search"), QKeySequence::Find, [] {});
    nextMatch = add(viewMenu, "nextMatch", tr("&Next match"), Qt::Key_F3, [] {});
    previousMatch = add(viewMenu, "previousMatch", tr("Pre&vious match"), {"Shift+F3"}, [] {});
    add(window.menuBar()->addMenu(tr("&Help")), "about", tr("&About"), {}, [&window] { showAbout(&window); });
    needRecording = QList{save, compare} + exports + viewMenu->actions();
}

} // namespace vramscope::ui
