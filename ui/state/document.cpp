#include "ui/state/document.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QStandardPaths>
#include <utility>

#include "core/present/words/notices.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QDir scratchFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/vramscope/unsaved";
}

} // namespace

Document::Document(ViewState& view) : view_(view) {
    poll_.setInterval(50);
    connect(&poll_, &QTimer::timeout, this, &Document::poll);
}

Document::~Document() = default;

QString Document::newScratchPath() {
    const QDir folder = scratchFolder().mkpath(".") ? scratchFolder() : QDir::temp();
    return folder.filePath(QString("%1_%2.vrs")
                               .arg(QDateTime::currentDateTime().toString("yyyy-MM-dd-HHmmss-zzz"))
                               .arg(QCoreApplication::applicationPid()));
}

QStringList Document::abandonedScratchFiles() {
    QStringList paths;
    for (const QFileInfo& file : scratchFolder().entryInfoList({"*_*.vrs"}, QDir::Files, QDir::Time)) {
        if (!QFileInfo::exists("/proc/" + file.baseName().section('_', -1))) paths << file.filePath();
    }
    return paths;
}

void Document::showFile(RecordingPtr recording, const QStringList& paths) {
    const QString& path = paths.first();
    // A recovered capture is still unsaved. If it is the one on show, closing must not delete it.
    if (scratchPath_ == path) scratchPath_.clear();
    close();
    paths_ = paths;
    shown_ = std::move(recording);
    if (abandonedScratchFiles().contains(path)) {
        scratchPath_ = path;
    } else {
        saved_ = shown_;
    }
    view_.setSourceFolder(QFileInfo(path).absolutePath().toStdString());
    view_.reset(shown_, false);
    emit changed();
}

void Document::showCapture(std::unique_ptr<CaptureSession> session, const QString& scratchPath) {
    close();
    session_ = std::move(session);
    scratchPath_ = scratchPath;
    view_.setSourceFolder({});
    view_.reset(nullptr, true);
    poll_.start();
    emit changed();
}

void Document::removeScratchFile() {
    if (!scratchPath_.isEmpty()) QFile::remove(std::exchange(scratchPath_, {}));
}

void Document::close() {
    poll_.stop();
    session_.reset();
    removeScratchFile();
    paths_.clear();
    shown_ = saved_ = nullptr;
    view_.reset(nullptr, false);
    emit changed();
}

void Document::abandon(const QString& cause) {
    if (std::exchange(isAbandoned_, true)) return;
    QTimer::singleShot(0, this, [this, cause] {
        // The lost rows may belong to the run that is compared with, so that goes first. If they are this
        // recording's, the next read fails and calls this again.
        if (view_.earlierRun()) {
            view_.compareWith(nullptr);
        } else {
            scratchPath_.clear(); // What is left of it can still be recovered.
            close();
        }
        isAbandoned_ = false;
        emit failed(cause);
    });
}

void Document::markSaved(const RecordingPtr& recording, const QString& path) {
    saved_ = recording;
    paths_ = {path};
    if (path == scratchPath_) scratchPath_.clear();
    if (!isUnsaved()) removeScratchFile();
    emit changed();
}

bool Document::canJoin() const {
    return paths_.size() == 1 && !path().endsWith(".vrs") &&
           shown_->metadata.joinablePart() != SourceTraits::Part::Whole;
}

bool Document::isUnsaved() const {
    return shown_ && (shown_ != saved_ || isCapturing());
}

void Document::poll() {
    const bool finished =
        session_->isFinished(); // Before taking the recording, so that we get its last state.
    const RecordingPtr latest = session_->recording();
    if (finished) poll_.stop();
    if (latest != shown_ || finished) {
        shown_ = latest;
        view_.grow(latest ? latest : view_.snapshot(), !finished);
        emit changed();
    }
    if (finished) reportEnd();
}

void Document::reportEnd() {
    QString message = qt(session_->failure());
    if (shown_ && message.isEmpty()) message = qt(noticeOn(*shown_, notice::kConnection));
    if (!shown_) {
        const auto status = session_->job() != nullptr ? session_->job()->poll() : std::nullopt;
        if (message.isEmpty() && status) {
            message = tr("The command ended with status %1 before it loaded PyTorch or used CUDA. Its output "
                         "went to "
                         "the terminal that started vramscope.")
                          .arg(*status);
            if (*status == 127)
                message.prepend(tr("The command was not found. Check its spelling and your PATH.\n\n"));
        }
        close();
    }
    if (!message.isEmpty()) emit failed(message);
}

} // namespace vramscope::ui
