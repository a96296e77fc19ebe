#include "ui/state/latest_job.h"

#include <QScopeGuard>
#include <QtConcurrentRun>
#include <utility>

#include "core/store/shelf.h"

namespace vramscope::ui {

LatestJob::~LatestJob() {
    cancel();
    future_.waitForFinished();
}

void LatestJob::cancel() {
    waiting_ = nullptr;
    cancelled_ = true;
    if (running_) running_->cancel();
}

void LatestJob::enqueue(std::function<Delivery()> job) {
    waiting_ = std::move(job);
    if (!running_) startNext();
}

void LatestJob::startNext() {
    running_ = waiting_ ? std::make_shared<Progress>() : nullptr;
    if (!running_) return;
    cancelled_ = false;
    future_ = QtConcurrent::run([this, progress = running_, job = std::exchange(waiting_, nullptr)] {
        Delivery deliver;
        try {
            const CancellableReads reads(*progress);
            deliver = job();
        } catch (const std::exception&) {
            deliver = [failure = std::current_exception()] { std::rethrow_exception(failure); };
        }
        const auto finish = [this, deliver] {
            const auto next = qScopeGuard([this] { startNext(); });
            if (!cancelled_) deliver();
        };
        QMetaObject::invokeMethod(this, finish, Qt::QueuedConnection);
    });
}

} // namespace vramscope::ui
