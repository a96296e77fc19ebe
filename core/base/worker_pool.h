#pragma once

#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/base/cancellable_work.h"

namespace vramscope {

/// The cores that this process may run on.
unsigned usableCores();

/// Runs tasks in order on a limited number of threads, which exist only while there is work. The destructor
/// waits for all tasks.
///
/// Each user has a pool of its own, so that a task can wait for tasks that it starts, and a low priority
/// stays in one pool.
class WorkerPool {
public:
    enum class Priority { Normal, Low }; // Low yields to the window and to the job.

    explicit WorkerPool(unsigned mostThreads, Priority priority = Priority::Normal)
        : priority_(priority), workers_(std::max(1U, mostThreads)) {}
    WorkerPool(const WorkerPool&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    ~WorkerPool() { finish(); }

    /// The future gives what `work` returns or throws. Cancelling `progress` stops it as CancellableWork
    /// describes, and by default that is the caller's own. Where the system gives no thread, the caller does
    /// the work.
    template <class Work>
    auto run(Work work, Progress* progress = CancellableWork::ofThisThread()) {
        // `work` and all that it captured are destroyed once it has run, even if the future is kept.
        const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(
            [held = std::optional(std::move(work)), progress]() mutable {
                const CancellableWork cancellable(progress);
                Work own = std::move(*held);
                held.reset();
                return own();
            });
        auto result = task->get_future();
        add([task] { (*task)(); });
        return result;
    }

    /// The caller takes tasks too, until none is waiting.
    void help();
    /// Waits for all tasks. No thread may be giving it more.
    void finish();

private:
    struct Worker {
        std::thread thread;
        bool isBusy = false;
    };

    void add(std::function<void()> task);
    void work(Worker& worker);

    Priority priority_;
    std::mutex mutex_;
    std::deque<std::function<void()>> tasks_;
    std::vector<Worker> workers_;
};

} // namespace vramscope
