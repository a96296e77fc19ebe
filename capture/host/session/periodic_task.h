#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace vramscope {

/// Runs a function on a thread of its own, now and then every `period`, until destroyed. A run that
/// fails is skipped, so a task whose failure matters must report that itself.
class PeriodicTask {
public:
    PeriodicTask(std::chrono::milliseconds period, std::function<void()> task)
        : thread_([period, task = std::move(task)](const std::stop_token& stop) {
              std::mutex mutex;
              std::condition_variable_any stopped;
              std::unique_lock lock(mutex);
              while (!stop.stop_requested()) {
                  const auto next = std::chrono::steady_clock::now() + period;
                  try {
                      task();
                  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
                  }
                  stopped.wait_until(lock, stop, next, [] { return false; });
              }
          }) {}

private:
    std::jthread thread_;
};

} // namespace vramscope
