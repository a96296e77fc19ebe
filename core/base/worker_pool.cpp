#include "core/base/worker_pool.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "core/base/memory_reserve.h"

namespace vramscope {

unsigned usableCores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void WorkerPool::add(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    const auto idle =
        std::find_if(workers_.begin(), workers_.end(), [](const Worker& each) { return !each.isBusy; });
    if (idle == workers_.end()) return;
    idle->isBusy = true;
    // That thread has left work(), so joining it under the lock cannot deadlock.
    if (idle->thread.joinable()) idle->thread.join();
    try {
        idle->thread = std::thread([this, &worker = *idle] {
            constexpr int kNiceness = 10;
            if (priority_ == Priority::Low)
                setpriority(PRIO_PROCESS, 0, kNiceness); // On Linux, only this thread.
            work(worker);
        });
    } catch (const std::exception&) {
        lock.unlock();
        work(*idle);
    }
}

void WorkerPool::work(Worker& worker) {
    std::unique_lock lock(mutex_);
    while (!tasks_.empty()) {
        std::function<void()> task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        keepMemoryReserves();
        std::exchange(task, nullptr)();
        lock.lock();
    }
    worker.isBusy = false;
}

void WorkerPool::help() {
    Worker caller;
    work(caller);
}

void WorkerPool::finish() {
    for (Worker& worker : workers_) {
        if (worker.thread.joinable()) worker.thread.join();
    }
}

} // namespace vramscope
