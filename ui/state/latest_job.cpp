#include "ui/state/latest_job.h"

#include <sys/resource.h>
#include <unistd.h>

#include <QScopeGuard>
#include <utility>

#include "core/base/cancellable_work.h"

namespace vramscope::ui {

namespace {

std::atomic<int> runningPieces = 0;

} // namespace

void LatestJob::waitForAll() {
    while (runningPieces > 0) usleep(1000);
}

LatestJob::LatestJob(QObject* parent) : QObject(parent) {
    doorbell_.setSingleShot(true);
    connect(&doorbell_, &QTimer::timeout, this, &LatestJob::deliver);
}

LatestJob::~LatestJob() {
    cancel();
    if (worker_.joinable()) worker_.join();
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
    ++runningPieces;
    worker_ = std::thread([this, progress = running_, job = std::exchange(waiting_, nullptr)] {
        // The window and the job come first. On Linux this is for one thread.
        setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), 8);
        try {
            const CancellableWork work(*progress);
            result_ = job();
        } catch (const std::exception&) {
            result_ = [failure = std::current_exception()] { std::rethrow_exception(failure); };
        }
        QMetaObject::invokeMethod(&doorbell_, "start", Qt::QueuedConnection);
        --runningPieces;
    });
}

void LatestJob::deliver() {
    worker_.join();
    const auto next = qScopeGuard([this] { startNext(); });
    const Delivery result = std::exchange(result_, nullptr);
    if (!cancelled_) result();
}

} // namespace vramscope::ui
