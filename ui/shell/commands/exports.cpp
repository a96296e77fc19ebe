#include "ui/shell/commands/exports.h"

#include <QRegularExpression>

#include "core/base/text.h"
#include "core/report/csv.h"
#include "core/report/folder_report.h"
#include "core/report/html.h"
#include "ui/dialogs/file_dialogs.h"
#include "ui/dialogs/progress_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/table_panel.h"
#include "ui/shell/pages/ranks_page.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/shell/settings/recent_files.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

/// "train-41233"
QString suggestedName(const Metadata& metadata) {
    const QString script = QRegularExpression(R"(([\w-]+)\.py\b)").match(qt(metadata.command)).captured(1);
    return (script.isEmpty() ? "recording" : script) +
           (metadata.pid ? "-" + QString::number(*metadata.pid) : "");
}

} // namespace

Exports::Exports(QWidget* window, Document& document, const ViewState& view, RecordingPage& page,
                 const RanksPage& ranks)
    : window_(window), document_(document), view_(view), page_(page), ranks_(ranks) {}

QString Exports::choosePath(const QString& title, const QString& suffix) {
    const QString file = QFileInfo(document_.path()).fileName();
    QString stem = !document_.isOpen() ? "ranks"
                   : file.isEmpty()    ? suggestedName(view_.recording().metadata)
                                       : QString(file).remove(QRegularExpression(R"(\.\w+(\.gz)?$)"));
    if (stem + "." + suffix == file && suffix != "vrs") stem += "-exported"; // Not over the user's own file.
    return chooseOutput(window_, title, stem, suffix);
}

bool Exports::write(const QString& path, const std::function<void(const std::string&)>& writer,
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
            window_, progress != nullptr ? QFileInfo(path).fileName() : tr("Writing…"),
            [&] { writer(path.toStdString()); }, progress))
        return false;
    startDialogsAt(path);
    emit wrote(path);
    return true;
}

bool Exports::writeAs(SaveFormat format, const QString& path, const RecordingPtr& recording) {
    Progress progress;
    std::vector<std::string> notes;
    if (!write(
            path, [&](const std::string& target) { notes = saveAs(format, *recording, target, progress); },
            &progress))
        return false;
    if (!notes.empty()) showError(window_, tr("Wrote %1.").arg(path) + "\n\n" + qt(joined(notes, "\n\n")));
    return true;
}

bool Exports::save() {
    const QString path = choosePath(tr("Save recording"), "vrs");
    const RecordingPtr recording = view_.snapshot();
    if (!writeAs(SaveFormat::Native, path, recording)) return false;
    recent_files::add(path);
    document_.markSaved(recording, path);
    return true;
}

void Exports::exportPng() {
    const QByteArray png = page_.toPng(); // First, while the view is what the user chose.
    write(choosePath(tr("Export the view"), "png"),
          [&](const std::string& target) { writeFile(target, png.toStdString()); });
}

void Exports::exportHtml() {
    const QString path = choosePath(tr("Export a report"), "html");
    write(path, [recording = view_.snapshot(), earlierRun = view_.earlierRun(),
                 folder = document_.isOpen() ? nullptr : ranks_.folder()](const std::string& target) {
        writeFile(target, folder ? folderHtml(*folder) : htmlReport(*recording, earlierRun.get()));
    });
}

void Exports::exportTrace() {
    const QString path = choosePath(tr("Export a Chrome trace, for Perfetto"), "json.gz");
    writeAs(SaveFormat::ChromeTrace, path, RecordingPtr(view_.snapshot()));
}

void Exports::exportSnapshot() {
    const QString path = choosePath(tr("Export a PyTorch memory snapshot"), "pickle");
    writeAs(SaveFormat::Snapshot, path, RecordingPtr(view_.snapshot()));
}

void Exports::exportCsv() {
    const std::function<Table()> makeTable =
        page_.tabs().tables().tableMaker(SIZE_MAX); // First, while the range is what the user chose.
    write(choosePath(tr("Export the table"), "csv"),
          [&](const std::string& target) { saveCsv(makeTable(), target); });
}

} // namespace vramscope::ui
