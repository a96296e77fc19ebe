#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <functional>

#include "core/base/worker_pool.h"
#include "ui/state/pending_work.h"

namespace vramscope::ui {

/// Runs work off the GUI thread, one piece at a time. A running piece is left to finish, or in a live capture
/// none ever would; of those waiting, only the newest is kept.
class LatestJob : public QObject, private PendingWork {
    Q_OBJECT

public:
    explicit LatestJob(QObject* parent = nullptr);
    ~LatestJob() override;

    /// `work` runs on a worker, and `deliver` gets its result on the GUI thread. If it fails, that goes to
    /// Failures.
    template <class Work, class Deliver>
    void submit(Work work, Deliver deliver) {
        enqueue([work = std::move(work), deliver = std::move(deliver)] {
            return Delivery([deliver, result = std::make_shared<decltype(work())>(work())] {
                deliver(std::move(*result));
            });
        });
    }

    /// Nothing submitted so far will be delivered.
    void cancel();
    /// Cancels work that has been running for long, when the user has moved on. Quick work is left to finish,
    /// so that results keep coming during a drag.
    void cancelIfSlow();

signals:
    void failed();

private:
    using Delivery = std::function<void()>;

    void enqueue(std::function<Delivery()> job);
    void startNext();
    void deliver();
    bool isPending() const override { return result_.valid(); }
    void finishNow() override;

    std::function<Delivery()> waiting_;
    std::future<Delivery> result_;
    QTimer doorbell_;
    std::shared_ptr<Progress> running_;
    QElapsedTimer age_;
    bool cancelled_ = false;
    // This is not Qt's pool, because painting uses that and would wait behind our work. It is the last
    // member, so that its thread ends before the others are destroyed.
    WorkerPool worker_{1, WorkerPool::Priority::Low};
};

} // namespace vramscope::ui
