#include "ui/state/latest_job.h"

#include <sys/resource.h>
#include <unistd.h>

#include <QScopeGuard>
#include <QtConcurrentRun>
#include <utility>

#include "core/base/cancellable_work.h"

namespace vramscope::ui {

namespace {

/// Not Qt's global pool. Painting uses that, and would wait behind our work.
QThreadPool& workers() {
    static QThreadPool pool;
    return pool;
}

} // namespace

void LatestJob::waitForAll() {
    workers().waitForDone();
}

LatestJob::~LatestJob() {
    cancel();
    future_.waitForFinished();
}

void LatestJob::cancel() {
    waiting_ = nullptr;
    cancelled_ = true;
    if (running_) running_->cancel();
}

void LatestJob::cancelIfSlow() {
    constexpr int kSlowMs = 200;
    if (running_ && age_.hasExpired(kSlowMs)) cancel();
}

void LatestJob::enqueue(std::function<Delivery()> job) {
    waiting_ = std::move(job);
    if (!running_) startNext();
}

void LatestJob::startNext() {
    running_ = waiting_ ? std::make_shared<Progress>() : nullptr;
    if (!running_) return;
    cancelled_ = false;
    age_.start();
    future_ =
        QtConcurrent::run(&workers(), [this, progress = running_, job = std::exchange(waiting_, nullptr)] {
            // The window and the job come first. On Linux this is for one thread.
            setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), 8);
            Delivery deliver;
            try {
                const CancellableWork work(*progress);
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
