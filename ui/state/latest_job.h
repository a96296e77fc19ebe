#pragma once

#include <QFuture>
#include <QObject>
#include <functional>

namespace vramscope::ui {

/// Runs work off the GUI thread, one piece at a time. A running piece always finishes, or in a live capture
/// none ever would; of those waiting, only the newest is kept.
class LatestJob : public QObject {
public:
    using QObject::QObject;
    ~LatestJob() override;

    /// `work` runs on a worker, and `deliver` gets its result on the GUI thread.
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

private:
    using Delivery = std::function<void()>;

    void enqueue(std::function<Delivery()> job);
    void startNext();

    std::function<Delivery()> waiting_;
    QFuture<void> future_;
    bool running_ = false;
    bool cancelled_ = false;
};

} // namespace vramscope::ui
