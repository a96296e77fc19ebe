#pragma once

#include <QTimer>

#include "capture/host/session/session.h"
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

    void showFile(RecordingPtr recording, const QStringList& paths);
    void showCapture(std::unique_ptr<CaptureSession> session, const QString& scratchPath);
    /// Detaches, and deletes the scratch file.
    void close();
    /// Closes the recording from the event loop, since its rows can no longer be read, and tells the user
    /// why.
    void abandon(const QString& cause);
    void markSaved(const RecordingPtr& recording, const QString& path);

    bool isOpen() const { return session_ || !paths_.isEmpty(); }
    bool isCapturing() const { return poll_.isActive(); }
    bool isUnsaved() const;
    /// Null for a file.
    CaptureSession* session() const { return session_.get(); }
    /// Where it was opened from or saved to: two files if they were joined.
    const QStringList& paths() const { return paths_; }
    QString path() const { return paths_.value(0); }
    /// Whether it is a lone snapshot or trace, which the other can be added to.
    bool canJoin() const;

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
    QStringList paths_;
    QString scratchPath_;
    bool isAbandoned_ = false;
    QTimer poll_;
};

} // namespace vramscope::ui
