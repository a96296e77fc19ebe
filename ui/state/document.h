#pragma once

#include <QTimer>

#include "capture/host/session.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// Where the recording on show comes from, and whether it is saved. A capture is written to a scratch file as
/// it runs, so a crash loses nothing.
class Document : public QObject {
    Q_OBJECT

public:
    explicit Document(ViewState& view);
    ~Document() override;

    /// A new path for a capture's scratch file.
    static QString newScratchPath();
    /// Scratch files that a crash has left behind.
    static QStringList abandonedScratchFiles();

    void showFile(RecordingPtr recording, const QString& path);
    void showCapture(std::unique_ptr<CaptureSession> session, const QString& scratchPath);
    /// Detaches, and deletes the scratch file.
    void close();
    void markSaved(const RecordingPtr& recording, const QString& path);

    bool isOpen() const { return session_ || !path_.isEmpty(); }
    bool isCapturing() const { return poll_.isActive(); }
    bool isUnsaved() const;
    /// Null for a file.
    CaptureSession* session() const { return session_.get(); }
    /// Where it was opened from or saved to.
    const QString& path() const { return path_; }

signals:
    void changed();
    void failed(const QString& message);

private:
    void poll();
    void reportEnd();
    void removeScratchFile();

    ViewState& view_;
    std::unique_ptr<CaptureSession> session_;
    RecordingPtr shown_, saved_;
    QString path_, scratchPath_;
    QTimer poll_;
};

} // namespace vramscope::ui
