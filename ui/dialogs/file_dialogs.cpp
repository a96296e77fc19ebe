#include "ui/dialogs/file_dialogs.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QSettings>

#include "core/formats/file_names.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QString lastFolder() {
    return QSettings().value("folder", QDir::currentPath()).toString();
}

} // namespace

QStringList chooseInputs(QWidget* parent, const QString& title) {
    QStringList patterns;
    for (const std::string_view suffix : recordingSuffixes()) patterns << "*" + qt(suffix);
    for (const std::string_view suffix : otherOpenedSuffixes()) patterns << "*" + qt(suffix);
    return QFileDialog::getOpenFileNames(
        parent, title, lastFolder(),
        QObject::tr("Recordings, traces, archives and logs (%1);;All files (*)").arg(patterns.join(' ')));
}

QString chooseFolder(QWidget* parent, const QString& title) {
    return QFileDialog::getExistingDirectory(parent, title, lastFolder());
}

QString chooseS3Url(QWidget* parent) {
    const QString url = QInputDialog::getText(parent, QObject::tr("Open from S3"),
                                              QObject::tr("A file or a folder of ranks, as s3://BUCKET/KEY:"),
                                              QLineEdit::Normal, QSettings().value("s3", "s3://").toString());
    if (!url.isEmpty()) QSettings().setValue("s3", url);
    return url.trimmed();
}

QString chooseOutput(QWidget* parent, const QString& title, const QString& stem, const QString& suffix) {
    QFileDialog dialog(parent, title, lastFolder(),
                       "*." + suffix + (suffix.endsWith(".gz") ? " *." + suffix.chopped(3) : ""));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(suffix);
    dialog.selectFile(stem + "." + suffix);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().constFirst() : QString();
}

void startDialogsAt(const QString& path) {
    const QFileInfo place(path);
    QSettings().setValue("folder", place.isDir() ? place.absoluteFilePath() : place.absolutePath());
}

} // namespace vramscope::ui
