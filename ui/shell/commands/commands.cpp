#include "ui/shell/commands/commands.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>
#include <QMimeData>
#include <QStandardPaths>

#include "capture/host/process/installation.h"
#include "capture/host/process/ranks.h"
#include "capture/host/remote/remote.h"
#include "capture/host/remote/s3.h"
#include "capture/host/session/attach.h"
#include "core/base/text.h"
#include "core/folder/contents.h"
#include "core/formats/vrs/reader.h"
#include "ui/dialogs/attach_dialog.h"
#include "ui/dialogs/file_dialogs.h"
#include "ui/dialogs/launch_dialog.h"
#include "ui/dialogs/progress_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/panels/answer_tabs.h"
#include "ui/shell/commands/exports.h"
#include "ui/shell/pages/preview_page.h"
#include "ui/shell/pages/ranks_page.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/shell/settings/recent_files.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

Commands::Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page,
                   RanksPage& ranks, Exports& exports)
    : window_(window), document_(document), view_(view), page_(page), ranks_(ranks), exports_(exports) {
    connect(&ranks, &RanksPage::ranksChosen, this, &Commands::openRanks);
}

void Commands::chooseAndAttach() {
    AttachDialog dialog(window_);
    if (dialog.exec() == QDialog::Accepted)
        attach(dialog.pid(), dialog.level(), dialog.host(), dialog.budget());
}

void Commands::attach(pid_t pid, CaptureLevel level, const std::string& host, double budget) {
    if (!mayLetGo()) return;
    if (host.empty()) pid = firstRankOr(pid);
    // A job takes one viewer at a time, and that may be us.
    if (view_.recording().metadata.pid == pid) finishCapture();
    const QString scratch = Document::newScratchPath();
    const CaptureOptions options{.outputPath = scratch.toStdString(),
                                 .level = level,
                                 .budget = budget,
                                 .takesCensuses = takesCensuses_};
    std::unique_ptr<CaptureSession> session;
    std::optional<InjectionNotPermitted> refusal;
    attempt(window_, tr("Attaching…"), [&] {
        try {
            session = host.empty()
                          ? CaptureSession::attach(pid, options)
                          : CaptureSession::adopt(
                                std::make_unique<RemoteReceiver>(Remote{host}, pid, options), options);
        } catch (const InjectionNotPermitted& error) {
            refusal = error;
        }
    });
    if (refusal) {
        const std::string pkexec = QStandardPaths::findExecutable("pkexec").toStdString();
        if (pkexec.empty()) return showError(window_, refusal->what());
        const QString detail = tr("vramscope can ask for your password and run this one command as root. It "
                                  "loads the agent into the job and ends; nothing else runs as root.\n\n%1")
                                   .arg(qt(shellCommand(refusal->injectCommand)));
        if (ask(window_, qt(refusal->cause), detail, {tr("Run with pkexec")}) != 0) return;
        attempt(window_, tr("Attaching…"), [&] { session = CaptureSession::attach(pid, options, {pkexec}); });
    }
    if (!session) return;
    if (level != CaptureLevel::Memory) session->requestCensus(CensusReason::Attach);
    document_.showCapture(std::move(session), scratch);
}

void Commands::chooseAndLaunch() {
    LaunchDialog dialog(window_);
    if (dialog.exec() != QDialog::Accepted || !mayLetGo()) return;
    const QString scratch = Document::newScratchPath();
    std::unique_ptr<CaptureSession> session;
    const auto launch = [&, command = dialog.command()] {
        session = CaptureSession::launch(
            command, {.outputPath = scratch.toStdString(), .takesCensuses = takesCensuses_});
    };
    if (attempt(window_, tr("Launching…"), launch)) document_.showCapture(std::move(session), scratch);
}

void Commands::detach() {
    if (document_.isCapturing()) document_.session()->requestDetach();
}

void Commands::takeCensus() {
    if (!document_.isCapturing()) return;
    document_.session()->requestCensus(CensusReason::Request);
    view_.pin(std::nullopt);
    page_.tabs().open(AnswerTabs::Owners);
}

void Commands::finishCapture() {
    detach();
    while (document_.isCapturing())
        attempt(window_, tr("Detaching…"),
                [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
}

void Commands::chooseAndOpen() {
    open(chooseInputs(window_, tr("Open a file, or a snapshot and a trace together")));
}

void Commands::chooseAndJoin() {
    const QStringList others = chooseInputs(window_, tr("Add a snapshot or a trace of the same run"));
    if (!others.isEmpty()) open(QStringList{document_.path()} + others);
}

Contents Commands::read(const QStringList& paths, bool isToCompare) {
    std::vector<std::string> files;
    for (const QString& path : paths) files.push_back(path.toStdString());
    std::optional<PreviewPage> page;
    if (RecordingPtr preview = isToCompare ? nullptr : vrs::readPreview(files[0]))
        page.emplace(page_.parentWidget(), std::move(preview));
    Contents contents;
    Progress progress;
    const auto readAll = [&] {
        contents =
            isToCompare ? Contents{openRecording(files, {}, progress)} : openContents(files, {}, progress);
    };
    attempt(window_, QDir(paths.last()).dirName(), readAll, &progress);
    return contents;
}

QStringList Commands::localCopies(const QStringList& paths) {
    QStringList copies;
    for (const QString& path : paths) {
        const auto download = [&] { copies << qt(s3::localCopies({path.toStdString()})[0]); };
        if (!s3::isUrl(path.toStdString())) {
            copies << path;
        } else if (!attempt(window_, tr("Downloading…"), download)) {
            return {};
        }
    }
    return copies;
}

void Commands::chooseAndOpenS3() {
    if (const QString url = chooseS3Url(window_); !url.isEmpty()) open({url});
}

void Commands::openSample() {
    open({qt(installation::sampleRecording())});
}

void Commands::open(const QStringList& named) {
    if (named.isEmpty() || !mayLetGo()) return;
    const QStringList paths = localCopies(named);
    if (paths.isEmpty()) return;
    auto [recording, folder] = read(paths);
    if (!recording && !folder) return;
    // Downloads and the sample are not remembered: a download is gone by the next run, and nobody wants to
    // save beside the sample.
    if (paths == named && QFileInfo::exists(paths[0]) && paths[0] != qt(installation::sampleRecording())) {
        for (const QString& path : paths) recent_files::add(path);
        startDialogsAt(paths.last());
    }
    if (folder) {
        finishCapture();
        ranks_.setFolder(std::move(folder), paths == named ? QString() : named[0]);
        return document_.close();
    }
    ranks_.setFolder(nullptr);
    document_.showFile(std::move(recording), paths);
}

void Commands::paste() {
    const QMimeData* data = QApplication::clipboard()->mimeData();
    if (data == nullptr || !data->hasText())
        return showError(window_, tr("The clipboard holds no text. Copy an out-of-memory error first."));
    openText(data->text());
}

void Commands::openText(const QString& text) {
    const QString name = tr("Pasted text");
    RecordingPtr recording;
    if (!attempt(window_, name, [&] { recording = readRecording(text.toStdString(), name.toStdString()); }) ||
        !mayLetGo())
        return;
    ranks_.setFolder(nullptr);
    document_.showFile(std::move(recording), {name});
}

void Commands::chooseAndOpenFolder() {
    const QString path = chooseFolder(window_, tr("Open a folder of ranks"));
    if (!path.isEmpty()) open({path});
}

void Commands::openRanks(const std::vector<RankSummary>& ranks) {
    QStringList paths;
    for (const RankSummary& rank : ranks) {
        for (const std::string& path : rank.paths) paths << qt(path);
    }
    RecordingPtr recording;
    Progress progress;
    const auto readAll = [&] { recording = vramscope::openRanks(ranks, {}, progress); };
    if (attempt(window_, qt(formatCount(std::ssize(ranks), "rank")), readAll, &progress))
        document_.showFile(std::move(recording), paths);
}

void Commands::chooseAndCompare() {
    compareWith(chooseInputs(window_, tr("Choose the earlier run")));
}

void Commands::compareWith(const QStringList& named) {
    const QStringList paths = localCopies(named);
    if (RecordingPtr earlier = paths.isEmpty() ? nullptr : read(paths, true).recording)
        view_.compareWith(std::move(earlier));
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
    return exports_.save();
}

bool Commands::close() {
    if (!closeRecording()) return false;
    ranks_.setFolder(nullptr);
    return true;
}

bool Commands::closeRecording() {
    if (!mayLetGo()) return false;
    finishCapture();
    document_.close();
    return true;
}

} // namespace vramscope::ui
