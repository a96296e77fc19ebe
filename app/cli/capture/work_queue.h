#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace vramscope::cli {

/// Runs tasks in order on threads that yield to the job. Tasks must not throw. Its end waits for them all.
class WorkQueue {
public:
    explicit WorkQueue(unsigned threads) {
        for (unsigned i = 0; i < threads; ++i)
            threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }

    void add(std::function<void()> task) {
        const std::lock_guard lock(mutex_);
        tasks_.push_back(std::move(task));
        added_.notify_one();
    }

    void finish() { threads_.clear(); }

private:
    void work(const std::stop_token& stop) {
        constexpr int kNiceness = 10;
        setpriority(PRIO_PROCESS, 0, kNiceness); // On Linux, only this thread.
        std::unique_lock lock(mutex_);
        while (added_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
            std::function<void()> task = std::move(tasks_.front());
            tasks_.pop_front();
            lock.unlock();
            task();
            task = nullptr;
            lock.lock();
        }
    }

    std::mutex mutex_;
    std::condition_variable_any added_;
    std::deque<std::function<void()>> tasks_;
    std::vector<std::jthread> threads_; // Last, so that they stop first.
};

} // namespace vramscope::cli
