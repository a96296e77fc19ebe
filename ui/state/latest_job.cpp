#include "ui/state/latest_job.h"

#include <QtConcurrentRun>
#include <utility>

namespace vramscope::ui {

LatestJob::~LatestJob() {
    future_.waitForFinished();
}

void LatestJob::cancel() {
    waiting_ = nullptr;
    cancelled_ = true;
}

void LatestJob::enqueue(std::function<Delivery()> job) {
    waiting_ = std::move(job);
    if (!running_) startNext();
}

void LatestJob::startNext() {
    running_ = waiting_ != nullptr;
    if (!running_) return;
    cancelled_ = false;
    future_ = QtConcurrent::run([this, job = std::exchange(waiting_, nullptr)] {
        const auto finish = [this, deliver = job()] {
            if (!cancelled_) deliver();
            startNext();
        };
        QMetaObject::invokeMethod(this, finish, Qt::QueuedConnection);
    });
}

} // namespace vramscope::ui
