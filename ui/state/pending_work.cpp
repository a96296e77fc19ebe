#include "ui/state/pending_work.h"

#include <QCoreApplication>
#include <algorithm>
#include <utility>
#include <vector>

namespace vramscope::ui {
namespace {

std::vector<PendingWork*> allPendingWork;

/// Runs what Qt itself has put off, such as layout and queued signals.
class EventDrain : public QObject {
public:
    EventDrain() { QCoreApplication::instance()->installEventFilter(this); }

    /// Returns whether anything ran that may have put off more.
    bool runOnce() {
        QCoreApplication::processEvents(QEventLoop::ExcludeUserInputEvents);
        return std::exchange(hasRun_, false);
    }

protected:
    bool eventFilter(QObject* receiver, QEvent* event) override {
        const QEvent::Type type = event->type();
        // A timer that polls would bring new work without end. It stays due, and fires afterwards.
        if (type == QEvent::Timer && qobject_cast<QTimer*>(receiver) != nullptr) return true;
        hasRun_ |= type == QEvent::MetaCall || type == QEvent::LayoutRequest || type == QEvent::Resize ||
                   (type == QEvent::Timer && receiver->isWidgetType());
        return false;
    }

private:
    bool hasRun_ = false;
};

} // namespace

PendingWork::PendingWork() {
    allPendingWork.push_back(this);
}

PendingWork::~PendingWork() {
    std::erase(allPendingWork, this);
}

void PendingWork::finishAll() {
    EventDrain events;
    for (;;) {
        if (events.runOnce()) continue;
        const auto next = std::ranges::find_if(allPendingWork, &PendingWork::isPending);
        if (next == allPendingWork.end()) return;
        (*next)->finishNow();
    }
}

Delay::Delay(std::function<void()> action) : action_(std::move(action)) {
    setSingleShot(true);
    callOnTimeout(this, action_);
}

void Delay::finishNow() {
    stop();
    action_();
}

} // namespace vramscope::ui
