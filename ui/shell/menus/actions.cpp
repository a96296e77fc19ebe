#include "ui/shell/menus/actions.h"

#include <QMainWindow>
#include <QMenuBar>

#include "ui/shell/commands/commands.h"
#include "ui/shell/commands/exports.h"
#include "ui/shell/menus/menus.h"
#include "ui/shell/settings/recent_files.h"

namespace vramscope::ui {
namespace {

void addRecentFiles(QMenu* parent, Commands& commands) {
    QMenu* menu = parent->addMenu(QObject::tr("Open &recent"));
    QObject::connect(parent, &QMenu::aboutToShow, menu, [menu, &commands] {
        menu->clear();
        for (const QString& path : recent_files::list()) {
            addEntry(menu, "recent", QString(path).replace('&', "&&"), {},
                     [&commands, path] { commands.open({path}); });
        }
        menu->setEnabled(!menu->isEmpty());
    });
}

} // namespace

Actions::Actions(QMainWindow& window, Commands& commands, Exports& writer, ViewState& view,
                 RecordingPage& page) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    QMenu* file = window.menuBar()->addMenu(tr("&File"));
    open =
        addEntry(file, "open", tr("&Open…"), QKeySequence::Open, [&commands] { commands.chooseAndOpen(); });
    openFolder = addEntry(file, "openFolder", tr("Open &folder…"), {"Ctrl+K"},
                          [&commands] { commands.chooseAndOpenFolder(); });
    addEntry(file, "openS3", tr("Open from S&3…"), {}, [&commands] { commands.chooseAndOpenS3(); });
    // A text field with the focus takes this key for itself.
    addEntry(file, "paste", tr("Paste an &error or log"), QKeySequence::Paste,
             [&commands] { commands.paste(); });
    addRecentFiles(file, commands);
    join = addEntry(file, "join", tr("&Add snapshot or trace…"), {"Ctrl+Shift+O"},
                    [&commands] { commands.chooseAndJoin(); });
    compare = addEntry(file, "compare", tr("Co&mpare with an earlier run…"), {"Ctrl+M"},
                       [&commands] { commands.chooseAndCompare(); });
    compare->setIconText(tr("Compare…"));
    endComparison =
        addEntry(file, "endComparison", tr("Stop comparin&g"), {}, [&view] { view.compareWith(nullptr); });
    openRanks = addEntry(file, "openRanks", tr("Open the chosen ran&ks"), {}, [] {});
    backToRanks = addEntry(file, "backToRanks", tr("&Back to the ranks"), QKeySequence::Back,
                           [&commands] { commands.closeRecording(); });
    backToRanks->setIconText(tr("← Ranks"));
    save = addEntry(file, "save", tr("&Save…"), QKeySequence::Save, [&writer] { writer.save(); });
    file->addSeparator();
    exports = {
        addEntry(file, "exportHtml", tr("Export &HTML report…"), {"Ctrl+E"},
                 [&writer] { writer.exportHtml(); }),
        addEntry(file, "exportPng", tr("Export view as &PNG…"), {"Ctrl+Shift+E"},
                 [&writer] { writer.exportPng(); }),
        addEntry(file, "exportCsv", tr("Export table as CS&V…"), {}, [&writer] { writer.exportCsv(); }),
        addEntry(file, "exportTrace", tr("Export Chrome &trace…"), {}, [&writer] { writer.exportTrace(); }),
        addEntry(file, "exportSnapshot", tr("Export PyTorch s&napshot…"), {},
                 [&writer] { writer.exportSnapshot(); })};
    file->addSeparator();
    close = addEntry(file, "close", tr("&Close"), {"Ctrl+W"}, [&commands] { commands.close(); });
    addEntry(file, "quit", tr("&Quit"), {"Ctrl+Q"}, [&window] { window.close(); });

    QMenu* edit = window.menuBar()->addMenu(tr("&Edit"));
    QMenu* viewMenu = window.menuBar()->addMenu(tr("&View"));
    QMenu* go = window.menuBar()->addMenu(tr("&Go"));
    QMenu* capture = window.menuBar()->addMenu(tr("&Capture"));
    attach = addEntry(capture, "attach", tr("&Attach to process…"), {"Ctrl+T"},
                      [&commands] { commands.chooseAndAttach(); });
    launch =
        addEntry(capture, "launch", tr("&Launch…"), {"Ctrl+L"}, [&commands] { commands.chooseAndLaunch(); });
    capture->addSeparator();
    follow = addEntry(capture, "follow", tr("&Follow"), Qt::Key_Space,
                      [&view] { view.setFollowing(!view.isFollowing()); });
    follow->setCheckable(true);
    follow->setToolTip(
        tr("Keep the newest data in view (Space). Pausing this does not pause the recording."));
    census =
        addEntry(capture, "census", tr("Take a &census"), Qt::Key_F5, [&commands] { commands.takeCensus(); });
    census->setIconText(tr("Census"));
    census->setToolTip(
        tr("Find who holds the memory now (F5). It pauses the job for less than one gc.collect()."));
    detach = addEntry(capture, "detach", tr("&Detach"), {"Ctrl+D"}, [&commands] { commands.detach(); });

    needRecording = QList{save, compare} + exports.mid(1);
    needRecording += fillEditMenu(edit, window, view, page);
    search = addEntry(edit, "search", tr("S&earch"), QKeySequence::Find, [] {});
    nextMatch = addEntry(edit, "nextMatch", tr("&Next match"), Qt::Key_F3, [] {});
    previousMatch = addEntry(edit, "previousMatch", tr("&Previous match"), {"Shift+F3"}, [] {});
    needRecording += {search, nextMatch, previousMatch};
    needRecording += fillViewMenu(viewMenu, window, view, page);
    needRecording += fillGoMenu(go, view, page);

    QMenu* help = window.menuBar()->addMenu(tr("&Help"));
    sample = addEntry(help, "sample", tr("Open the &sample recording"), {},
                      [&commands] { commands.openSample(); });
    fillHelpMenu(help, window);
}

} // namespace vramscope::ui
