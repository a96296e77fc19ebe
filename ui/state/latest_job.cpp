#include "ui/state/latest_job.h"

#include <QCoreApplication>
#include <QScopeGuard>
#include <utility>

#include "ui/state/failures.h"

namespace vramscope::ui {

LatestJob::LatestJob(QObject* parent) : QObject(parent) {
    doorbell_.setSingleShot(true);
    connect(&doorbell_, &QTimer::timeout, this, &LatestJob::deliver);
}

LatestJob::~LatestJob() {
    cancel();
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
    result_ = worker_.run(
        [this, job = std::exchange(waiting_, nullptr)] {
            const auto ring =
                qScopeGuard([this] { QMetaObject::invokeMethod(&doorbell_, "start", Qt::QueuedConnection); });
            return job();
        },
        running_.get());
}

void LatestJob::finishNow() {
    worker_.finish();
    // The worker has rung by now, and that must not deliver a second time.
    QCoreApplication::removePostedEvents(&doorbell_);
    doorbell_.stop();
    deliver();
}

void LatestJob::deliver() {
    worker_.finish();
    const auto next = qScopeGuard([this] { startNext(); });
    std::future<Delivery> result = std::move(result_);
    if (cancelled_) return;
    try {
        result.get()();
    } catch (const std::exception& failure) {
        if (!Failures::instance().report(failure)) throw;
        emit failed();
    }
}

} // namespace vramscope::ui
