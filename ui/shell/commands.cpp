#include "ui/shell/commands.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QRegularExpression>
#include <QStandardPaths>

#include "capture/host/attach.h"
#include "capture/host/ranks.h"
#include "capture/host/remote.h"
#include "capture/host/s3.h"
#include "core/base/text.h"
#include "core/formats/open.h"
#include "core/formats/vrs/reader.h"
#include "core/ingest/merge.h"
#include "core/report/csv.h"
#include "core/report/folder_report.h"
#include "core/report/html.h"
#include "ui/dialogs/attach_dialog.h"
#include "ui/dialogs/launch_dialog.h"
#include "ui/dialogs/progress_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/shell/preview_page.h"
#include "ui/shell/ranks_page.h"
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

Commands::Commands(QWidget* window, Document& document, ViewState& view, RecordingPage& page,
                   RanksPage& ranks)
    : window_(window), document_(document), view_(view), page_(page), ranks_(ranks) {
    connect(&ranks, &RanksPage::ranksChosen, this, &Commands::openRanks);
}

bool Commands::attempt(const QString& label, const std::function<void()>& work, Progress* progress) {
    try {
        runWithProgress(window_, label, work, progress);
        return true;
    } catch (const Cancelled&) {
        return false;
    } catch (const std::exception& error) {
        showError(window_, error.what());
        return false;
    }
}

void Commands::chooseAndAttach() {
    AttachDialog dialog(window_);
    if (dialog.exec() == QDialog::Accepted) attach(dialog.pid(), dialog.level(), dialog.host());
}

void Commands::attach(pid_t pid, CaptureLevel level, const std::string& host) {
    if (!mayLetGo()) return;
    if (host.empty()) pid = firstRankOr(pid);
    // A job takes one viewer at a time, and that may be us.
    if (view_.recording().metadata.pid == pid) finishCapture();
    const QString scratch = Document::newScratchPath();
    const CaptureOptions options{scratch.toStdString(), level};
    std::unique_ptr<CaptureSession> session;
    std::optional<InjectionNotPermitted> refusal;
    attempt(tr("Attaching…"), [&] {
        try {
            session =
                host.empty()
                    ? CaptureSession::attach(pid, options)
                    : CaptureSession::adopt(
                          std::make_unique<RemoteReceiver>(Remote{host}, pid, level, std::nullopt), options);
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

QStringList Commands::chooseInputs(const QString& title) {
    QStringList patterns;
    for (const std::string_view suffix : kRecordingSuffixes) patterns << "*" + qt(suffix);
    return QFileDialog::getOpenFileNames(
        window_, title, lastFolder(),
        tr("Recordings, snapshots and traces (%1);;All files (*)").arg(patterns.join(' ')));
}

void Commands::chooseAndOpen() {
    open(chooseInputs(tr("Open a file, or a snapshot and a trace together")));
}

void Commands::chooseAndJoin() {
    const QStringList others = chooseInputs(tr("Add a snapshot or a trace of the same run"));
    if (!others.isEmpty()) open(QStringList{document_.path()} + others);
}

RecordingPtr Commands::read(const QStringList& paths, bool showsPreview) {
    std::vector<std::string> files;
    for (const QString& path : paths) files.push_back(path.toStdString());
    std::optional<PreviewPage> page;
    if (RecordingPtr preview = showsPreview ? vrs::readPreview(files[0]) : nullptr)
        page.emplace(page_.parentWidget(), std::move(preview));
    RecordingPtr recording;
    Progress progress;
    attempt(
        QFileInfo(paths.last()).fileName(), [&] { recording = openRecording(files, {}, progress); },
        &progress);
    return recording;
}

QStringList Commands::localCopies(const QStringList& paths) {
    QStringList copies;
    for (const QString& path : paths) {
        const auto download = [&] { copies << qt(s3::localCopies({path.toStdString()})[0]); };
        if (!s3::isUrl(path.toStdString())) {
            copies << path;
        } else if (!attempt(tr("Downloading…"), download)) {
            return {};
        }
    }
    return copies;
}

void Commands::chooseAndOpenS3() {
    const QString url = QInputDialog::getText(window_, tr("Open from S3"),
                                              tr("A file or a folder of ranks, as s3://BUCKET/KEY:"),
                                              QLineEdit::Normal, QSettings().value("s3", "s3://").toString());
    if (url.isEmpty()) return;
    QSettings().setValue("s3", url);
    open({url.trimmed()});
}

void Commands::open(const QStringList& named) {
    if (named.isEmpty() || !mayLetGo()) return;
    const QStringList paths = localCopies(named);
    if (paths.isEmpty()) return;
    const bool isFolder = paths.size() == 1 && QFileInfo(paths[0]).isDir();
    RecordingPtr recording = isFolder ? nullptr : read(paths, true);
    if (isFolder ? !openFolder(paths[0]) : !recording) return;
    if (paths == named) { // A download is gone by the next time.
        for (const QString& path : paths) recent_files::add(path);
        const QFileInfo last(paths.last());
        QSettings().setValue("folder", isFolder ? last.absoluteFilePath() : last.absolutePath());
    }
    if (isFolder) return;
    ranks_.setFolder(nullptr);
    document_.showFile(std::move(recording), paths);
}

void Commands::chooseAndOpenFolder() {
    const QString path =
        QFileDialog::getExistingDirectory(window_, tr("Open a folder of ranks"), lastFolder());
    if (!path.isEmpty()) open({path});
}

bool Commands::openFolder(const QString& path) {
    auto folder = std::make_shared<Folder>(path.toStdString());
    Progress progress;
    if (!attempt(
            QDir(path).dirName(), [&] { folder->refresh({}, progress); }, &progress))
        return false;
    finishCapture();
    ranks_.setFolder(std::move(folder));
    document_.close();
    return true;
}

void Commands::openRanks(const std::vector<RankSummary>& ranks) {
    QStringList paths;
    for (const RankSummary& rank : ranks) {
        for (const std::string& path : rank.paths) paths << qt(path);
    }
    RecordingPtr recording;
    Progress progress;
    const auto readAll = [&] {
        std::vector<std::pair<std::string, RecordingPtr>> parts;
        parts.reserve(ranks.size());
        for (const RankSummary& rank : ranks)
            parts.emplace_back(rank.name(), openRecording(rank.paths, {}, progress));
        recording = parts.size() == 1 ? parts[0].second : mergeRanks(parts);
    };
    if (attempt(qt(formatCount(std::ssize(ranks), "rank")), readAll, &progress))
        document_.showFile(std::move(recording), paths);
}

void Commands::chooseAndCompare() {
    compareWith(chooseInputs(tr("Choose the earlier run")));
}

void Commands::compareWith(const QStringList& named) {
    const QStringList paths = localCopies(named);
    if (RecordingPtr earlier = paths.isEmpty() ? nullptr : read(paths)) view_.compareWith(std::move(earlier));
}

QString Commands::chooseOutput(const QString& title, const QString& suffix) {
    const QString file = QFileInfo(document_.path()).fileName();
    QString name = file.isEmpty() ? suggestedName(view_.recording().metadata)
                                  : QString(file).remove(QRegularExpression(R"(\.\w+(\.gz)?$)"));
    if (name + "." + suffix == file && suffix != "vrs") name += "-exported"; // Not over the user's own file.
    QFileDialog dialog(window_, title, lastFolder(),
                       "*." + suffix + (suffix.endsWith(".gz") ? " *." + suffix.chopped(3) : ""));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(suffix);
    dialog.selectFile(name + "." + suffix);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().constFirst() : QString();
}

bool Commands::write(const QString& path, const std::function<void(const std::string&)>& writer,
                     Progress* progress) {
    if (path.isEmpty()) return false;
    // Nothing that we write holds all that another program's file did.
    const auto isTarget = [&path](const QString& source) {
        return QFileInfo::exists(path) && QFileInfo(source) == QFileInfo(path);
    };
    const QStringList sources = document_.paths();
    if (std::any_of(sources.begin(), sources.end(), isTarget) && !path.endsWith(".vrs")) {
        showError(window_, tr("%1 is the file that is open. Choose another name.").arg(path));
        return false;
    }
    if (!attempt(
            progress != nullptr ? QFileInfo(path).fileName() : tr("Writing…"),
            [&] { writer(path.toStdString()); }, progress))
        return false;
    QSettings().setValue("folder", QFileInfo(path).absolutePath());
    emit succeeded(tr("Wrote %1").arg(path));
    return true;
}

bool Commands::writeAs(SaveFormat format, const QString& path, const RecordingPtr& recording) {
    Progress progress;
    std::vector<std::string> notes;
    if (!write(
            path, [&](const std::string& target) { notes = saveAs(format, *recording, target, progress); },
            &progress))
        return false;
    if (!notes.empty()) showError(window_, tr("Wrote %1.").arg(path) + "\n\n" + qt(joined(notes, "\n\n")));
    return true;
}

bool Commands::save() {
    const QString path = chooseOutput(tr("Save recording"), "vrs");
    const RecordingPtr recording = view_.snapshot();
    if (!writeAs(SaveFormat::Native, path, recording)) return false;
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
    write(path, [recording = view_.snapshot(), earlierRun = view_.earlierRun(),
                 folder = document_.isOpen() ? nullptr : ranks_.folder()](const std::string& target) {
        writeFile(target, folder ? folderHtml(*folder) : htmlReport(*recording, earlierRun.get()));
    });
}

void Commands::exportTrace() {
    const QString path = chooseOutput(tr("Export a Chrome trace, for Perfetto"), "json.gz");
    writeAs(SaveFormat::ChromeTrace, path, RecordingPtr(view_.snapshot()));
}

void Commands::exportSnapshot() {
    const QString path = chooseOutput(tr("Export a PyTorch memory snapshot"), "pickle");
    writeAs(SaveFormat::Snapshot, path, RecordingPtr(view_.snapshot()));
}

void Commands::exportCsv() {
    const std::function<Table()> makeTable =
        page_.wholeTable(); // First, while the range is what the user chose.
    write(chooseOutput(tr("Export the table"), "csv"),
          [&](const std::string& target) { saveCsv(makeTable(), target); });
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
