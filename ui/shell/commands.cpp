#include "ui/shell/commands.h"

#include <QFileDialog>
#include <QRegularExpression>
#include <QStandardPaths>

#include "capture/host/attach.h"
#include "core/base/text.h"
#include "core/formats/open.h"
#include "core/formats/vrs/writer.h"
#include "core/report/html.h"
#include "ui/dialogs/attach_dialog.h"
#include "ui/dialogs/launch_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/shell/recent_files.h"
#include "ui/shell/recording_page.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

/// "train-41233"
QString suggestedName(const Metadata& metadata) {
    const QString script = QRegularExpression(R"(([\w-]+)\.py\b)").match(qt(metadata.command)).captured(1);
    return (script.isEmpty() ? "recording" : script) +
           (metadata.pid ? "-" + QString::number(*metadata.pid) : "");
}

QString lastFolder() {
    return QSettings().value("folder", QDir::currentPath()).toString();
}

} // namespace

Commands::Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page)
    : window_(window), document_(document), view_(view), page_(page) {}

bool Commands::attempt(const QString& label, const std::function<void()>& work) {
    try {
        runWithProgress(window_, label, work);
        return true;
    } catch (const std::exception& error) {
        showError(window_, error.what());
        return false;
    }
}

void Commands::chooseAndAttach() {
    AttachDialog dialog(window_);
    if (dialog.exec() == QDialog::Accepted) attach(dialog.pid(), dialog.level());
}

void Commands::attach(pid_t pid, CaptureLevel level) {
    if (!mayLetGo()) return;
    // A job takes one viewer at a time, and that may be us.
    if (view_.recording().metadata.pid == pid) finishCapture();
    const QString scratch = Document::newScratchPath();
    const CaptureOptions options{scratch.toStdString(), level};
    std::unique_ptr<CaptureSession> session;
    std::optional<InjectionNotPermitted> refusal;
    attempt(tr("Attaching…"), [&] {
        try {
            session = CaptureSession::attach(pid, options);
        } catch (const InjectionNotPermitted& error) {
            refusal = error;
        }
    });
    if (refusal) {
        const std::string pkexec = QStandardPaths::findExecutable("pkexec").toStdString();
        if (pkexec.empty()) return showError(window_, refusal->what());
        const QString detail = tr("vramscope can ask for your password and run this one command as root. It "
                                  "loads the agent into "
                                  "the job and ends; nothing else runs as root.\n\n%1")
                                   .arg(qt(shellCommand(refusal->injectCommand)));
        if (ask(window_, qt(refusal->cause), detail, {tr("Run with pkexec")}) != 0) return;
        attempt(tr("Attaching…"), [&] { session = CaptureSession::attach(pid, options, {pkexec}); });
    }
    if (session) document_.showCapture(std::move(session), scratch);
}

void Commands::chooseAndLaunch() {
    LaunchDialog dialog(window_);
    if (dialog.exec() != QDialog::Accepted || !mayLetGo()) return;
    const QString scratch = Document::newScratchPath();
    std::unique_ptr<CaptureSession> session;
    const auto launch = [&, command = dialog.command()] {
        session = CaptureSession::launch(command, {scratch.toStdString()});
    };
    if (attempt(tr("Launching…"), launch)) document_.showCapture(std::move(session), scratch);
}

void Commands::detach() {
    if (document_.isCapturing()) document_.session()->requestDetach();
}

void Commands::finishCapture() {
    detach();
    while (document_.isCapturing())
        attempt(tr("Detaching…"), [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
}

void Commands::chooseAndOpen() {
    const QString path = QFileDialog::getOpenFileName(window_, tr("Open"), lastFolder(),
                                                      tr("Recordings (*.vrs);;All files (*)"));
    if (!path.isEmpty()) open(path);
}

void Commands::open(const QString& path) {
    RecordingPtr recording;
    if (!mayLetGo() || !attempt(tr("Opening…"), [&] { recording = openRecording(path.toStdString()); }))
        return;
    recent_files::add(path);
    document_.showFile(std::move(recording), path);
}

QString Commands::chooseOutput(const QString& title, const QString& suffix) {
    const QString name = document_.path().isEmpty() ? suggestedName(view_.recording().metadata)
                                                    : QFileInfo(document_.path()).completeBaseName();
    QFileDialog dialog(window_, title, lastFolder(), "*." + suffix);
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(suffix);
    dialog.selectFile(name + "." + suffix);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().constFirst() : QString();
}

bool Commands::write(const QString& path, const std::function<void(const std::string&)>& writer) {
    if (path.isEmpty() || !attempt(tr("Writing…"), [&] { writer(path.toStdString()); })) return false;
    QSettings().setValue("folder", QFileInfo(path).absolutePath());
    emit succeeded(tr("Wrote %1").arg(path));
    return true;
}

bool Commands::save() {
    const QString path = chooseOutput(tr("Save recording"), "vrs");
    const RecordingPtr recording = view_.snapshot();
    if (!write(path, [&](const std::string& target) { vrs::save(*recording, target); })) return false;
    recent_files::add(path);
    document_.markSaved(recording, path);
    return true;
}

void Commands::exportPng() {
    const QByteArray png = page_.toPng(); // First, while the view is what the user chose.
    write(chooseOutput(tr("Export the view"), "png"),
          [&](const std::string& target) { writeFile(target, png.toStdString()); });
}

void Commands::exportHtml() {
    const QString path = chooseOutput(tr("Export a report"), "html");
    write(path, [recording = view_.snapshot()](const std::string& target) {
        writeFile(target, htmlReport(*recording));
    });
}

bool Commands::mayLetGo() {
    if (!document_.isUnsaved()) return true;
    QString detail = document_.path().isEmpty() || !document_.session()
                         ? tr("Otherwise it is lost.")
                         : tr("Otherwise what was recorded after the last save is lost.");
    if (document_.isCapturing()) detail += tr(" Either way vramscope detaches, and the job runs on.");
    const int choice = ask(window_, tr("Save this recording first?"), detail, {tr("Save…"), tr("Discard")});
    if (choice != 0) return choice == 1;
    finishCapture();
    return save();
}

bool Commands::close() {
    if (!mayLetGo()) return false;
    finishCapture();
    document_.close();
    return true;
}

} // namespace vramscope::ui
