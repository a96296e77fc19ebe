#pragma once

#include <QWidget>

#include "core/folder/contents.h"
#include "ui/state/document.h"

namespace vramscope::ui {

class Exports;
class RanksPage;
class RecordingPage;

/// Attaching, opening and closing, with the dialogs that go with them. A failure is shown and leaves the
/// document as it was.
class Commands : public QObject {
    Q_OBJECT

public:
    Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page, RanksPage& ranks,
             Exports& exports);

    void chooseAndAttach();
    /// If `pid` is a launcher, this attaches to its first rank. `host` is empty for this machine.
    /// `budget` is in per cent, or 0 for none.
    void attach(pid_t pid, CaptureLevel level, const std::string& host = {}, double budget = 0);
    void chooseAndLaunch();
    void detach();
    /// And opens the tab that will show it.
    void takeCensus();
    bool takesCensuses() const { return takesCensuses_; }
    /// For the captures from now on.
    void turnCensusesOff() { takesCensuses_ = false; }

    void chooseAndOpen();
    void chooseAndOpenFolder();
    void chooseAndOpenS3();
    void openSample();
    /// A file, a folder, an archive, or a snapshot and a trace of one run.
    void open(const QStringList& paths);
    /// Opens the clipboard's text, such as an out-of-memory error.
    void paste();
    void openText(const QString& text);
    /// Opens the file on show again, together with another.
    void chooseAndJoin();
    /// Opens the ranks merged on one time axis. Their folder stays open behind them.
    void openRanks(const std::vector<RankSummary>& ranks);
    void chooseAndCompare();
    void compareWith(const QStringList& paths);
    /// Asks first if the recording is unsaved. False if the user wants to keep it open.
    bool close();
    /// The same, but leaves the folder open.
    bool closeRecording();

private:
    /// Empty if it failed or was cancelled.
    Contents read(const QStringList& paths, bool isToCompare = false);
    /// Empty if it failed.
    QStringList localCopies(const QStringList& paths);
    bool mayLetGo();
    void finishCapture();

    QWidget* window_;
    Document& document_;
    ViewState& view_;
    RecordingPage& page_;
    RanksPage& ranks_;
    Exports& exports_;
    bool takesCensuses_ = true;
};

} // namespace vramscope::ui
