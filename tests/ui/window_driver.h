// Operates the real window with mouse and key events, as a user would.
#pragma once

#include <QProcess>
#include <QTemporaryDir>
#include <QTimer>
#include <functional>

#include "ui/shell/main_window.h"

class QDialog;

namespace vramscope::testing {

/// A script from tests/e2e/jobs in a child process.
class Job {
public:
    /// `wrapper` is a command that starts Python in its turn.
    explicit Job(const QString& script, const QMap<QString, QString>& environment = {},
                 QStringList wrapper = {});
    ~Job();

    pid_t pid() const { return static_cast<pid_t>(process_.processId()); }
    bool isRunning() { return !process_.waitForFinished(50) && process_.state() == QProcess::Running; }
    /// `call` is JSON, such as ["train", 3].
    void send(const QByteArray& call);
    void waitForAnswer();
    void call(const QByteArray& call) {
        send(call);
        waitForAnswer();
    }

private:
    QProcess process_;
};

/// For a job on the stand-in runtime. Empty if that is not built.
QMap<QString, QString> standinEnvironment();

int pixelsOf(QWidget& widget, const QColor& color);

/// Call this before the first window is made.
void keepSettingsIn(const QTemporaryDir& home);

class WindowDriver {
public:
    /// Takes a modal dialog. Returns false to be called again, while the dialog is not ready.
    using Answer = std::function<bool(QDialog&)>;

    WindowDriver();

    template <class Widget>
    Widget& find(const QString& name = {}) {
        return *window.findChild<Widget*>(name);
    }

    /// Answers the next dialogs, in order.
    void expect(const QList<Answer>& answers) { answers_ += answers; }
    bool allAnswered() const { return answers_.isEmpty(); }
    static Answer chooseProcess(pid_t pid);
    static Answer chooseFile(const QString& path);
    /// Keeps the message's text in `lastMessage`.
    Answer press(const QString& button);

    void clickButton(const QString& text);
    void turnWheel(QWidget& widget, QPoint point, int notches);
    /// Each row's cells, joined by "|".
    QStringList tableRows();
    QString headlines();

    ui::MainWindow window;
    QTemporaryDir folder;
    QString lastMessage;
    bool answersProgress = false; // Otherwise progress dialogs are left to close by themselves.

private:
    QList<Answer> answers_;
    QTimer answering_;
};

} // namespace vramscope::testing
