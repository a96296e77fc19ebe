#pragma once

#include <QWidget>

#include "ui/state/document.h"

namespace vramscope::ui {

class RecordingPage;

/// What the user can ask for, with the dialogs that go with it. A failure is shown and leaves the document as
/// it was.
class Commands : public QObject {
    Q_OBJECT

public:
    Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page);

    void chooseAndAttach();
    void attach(pid_t pid, CaptureLevel level);
    void chooseAndLaunch();
    void detach();

    void chooseAndOpen();
    void open(const QString& path);
    bool save();
    void exportPng();
    void exportHtml();
    /// Asks first if the recording is unsaved. False if the user wants to keep it open.
    bool close();

signals:
    void succeeded(const QString& message);

private:
    bool attempt(const QString& label, const std::function<void()>& work);
    /// Does nothing for an empty path, which is a cancelled dialog.
    bool write(const QString& path, const std::function<void(const std::string&)>& writer);
    bool mayLetGo();
    void finishCapture();
    QString chooseOutput(const QString& title, const QString& suffix);

    QWidget* window_;
    Document& document_;
    ViewState& view_;
    RecordingPage& page_;
};

} // namespace vramscope::ui
