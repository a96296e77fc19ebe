#pragma once

#include <utility>

#include "core/base/progress.h"

namespace vramscope {

/// While it lives, cancelling `progress` stops this thread at its next check. Every read from a recording's
/// file is one, so most analyses need none of their own.
class CancellableWork {
public:
    /// With a null `progress`, the work cannot be cancelled.
    explicit CancellableWork(Progress* progress) : outer_(std::exchange(current, progress)) {}
    CancellableWork(const CancellableWork&) = delete;
    CancellableWork& operator=(const CancellableWork&) = delete;
    ~CancellableWork() { current = outer_; }

    static Progress* ofThisThread() { return current; }

    /// Throws Cancelled.
    static void check() {
        if (current != nullptr) current->advance(0);
    }
    /// For a tight loop.
    static void check(std::size_t index) {
        if (index % 65'536 == 0) check();
    }

private:
    static inline thread_local Progress* current = nullptr;
    Progress* outer_;
};

} // namespace vramscope
