// A forked child of a launched job gets no thread and no capture until it shows that it is a worker.
#pragma once

#include <atomic>

namespace vramscope::agent::first_work {

enum class Sign {
    Setup,    // The calling thread may hold any lock, so it must not wait.
    Training, // An optimizer is being called.
};

inline std::atomic<void (*)(Sign)> handler = nullptr;

inline bool isAwaited() {
    return handler.load(std::memory_order_relaxed) != nullptr;
}

inline void note(Sign sign) {
    if (const auto function = handler.load()) function(sign);
}

} // namespace vramscope::agent::first_work
