#pragma once

#include <QWidget>

#include "core/analysis/compare/ranks.h"
#include "core/base/progress.h"
#include "core/formats/save.h"
#include "ui/state/document.h"

namespace vramscope::ui {

class RanksPage;
class RecordingPage;

/// What the user can ask for, with the dialogs that go with it. A failure is shown and leaves the document as
/// it was.
class Commands : public QObject {
    Q_OBJECT

public:
    Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page, RanksPage& ranks);

    void chooseAndAttach();
    /// Of a launcher, the first rank. `host` is empty for this machine.
    void attach(pid_t pid, CaptureLevel level, const std::string& host = {});
    void chooseAndLaunch();
    void detach();

    void chooseAndOpen();
    void chooseAndOpenFolder();
    void chooseAndOpenS3();
    /// A file, a folder, or a snapshot and a trace of one run.
    void open(const QStringList& paths);
    /// Opens the file on show again, together with another.
    void chooseAndJoin();
    /// On one time axis. The folder stays open behind them.
    void openRanks(const std::vector<RankSummary>& ranks);
    void chooseAndCompare();
    void compareWith(const QStringList& paths);
    bool save();
    void exportPng();
    void exportHtml();
    void exportTrace();
    void exportSnapshot();
    void exportCsv();
    /// Asks first if the recording is unsaved. False if the user wants to keep it open.
    bool close();
    /// The same, but leaves the folder open.
    bool closeRecording();

signals:
    void succeeded(const QString& message);

private:
    /// False if it failed or was cancelled.
    bool attempt(const QString& label, const std::function<void()>& work, Progress* progress = nullptr);
    bool writeAs(SaveFormat format, const QString& path, const RecordingPtr& recording);
    /// Null if it failed or was cancelled.
    RecordingPtr read(const QStringList& paths, bool showsPreview = false);
    bool openFolder(const QString& path);
    /// Empty if it failed.
    QStringList localCopies(const QStringList& paths);
    QStringList chooseInputs(const QString& title);
    /// Does nothing for an empty path, which is a cancelled dialog.
    bool write(const QString& path, const std::function<void(const std::string&)>& writer,
               Progress* progress = nullptr);
    bool mayLetGo();
    void finishCapture();
    QString chooseOutput(const QString& title, const QString& suffix);

    QWidget* window_;
    Document& document_;
    ViewState& view_;
    RecordingPage& page_;
    RanksPage& ranks_;
};

} // namespace vramscope::ui
