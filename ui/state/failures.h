#pragma once

#include <QObject>
#include <exception>

namespace vramscope::ui {

/// Where failures go that have no caller to return to, such as those of workers, so that none ends the
/// window.
class Failures : public QObject {
    Q_OBJECT

public:
    static Failures& instance();

    /// False if no window listens, as when a picture is exported.
    bool report(const std::exception& failure);

signals:
    /// The recording's rows cannot be read back from its file, so no view can go on.
    void recordingLost(const QString& why);
    /// One piece of work was not done.
    void workFailed(const QString& why);
};

} // namespace vramscope::ui
