#pragma once

#include <QAction>

class QMainWindow;

namespace vramscope::ui {

class Commands;
class Exports;
class RecordingPage;
class ViewState;

/// Fills the window's menus, and holds the actions that appear elsewhere too.
struct Actions {
    Actions(QMainWindow& window, Commands& commands, Exports& writer, ViewState& view, RecordingPage& page);

    QAction *attach, *launch, *open, *openFolder, *follow, *census, *detach, *save, *join, *close;
    QAction *sample, *openRanks, *backToRanks, *compare, *endComparison;
    QAction *search, *nextMatch, *previousMatch; // The search box acts on these.
    QList<QAction*> exports;                     // The HTML report comes first.
    /// Those that mean nothing while no recording is open.
    QList<QAction*> needRecording;
};

} // namespace vramscope::ui
