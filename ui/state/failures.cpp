#include "ui/state/failures.h"

#include <QMetaMethod>

#include "core/store/archive.h"

namespace vramscope::ui {

Failures& Failures::instance() {
    static Failures failures;
    return failures;
}

bool Failures::report(const std::exception& failure) {
    if (!isSignalConnected(QMetaMethod::fromSignal(&Failures::workFailed))) return false;
    const QString why = QString::fromStdString(failureText(failure));
    emit dynamic_cast<const RowsLost*>(&failure) != nullptr ? recordingLost(why) : workFailed(why);
    return true;
}

} // namespace vramscope::ui
