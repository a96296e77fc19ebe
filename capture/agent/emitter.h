// The gate between hooks, which stay in the job for good, and a capture, which comes and goes.
#pragma once

#include <exception>

#include "capture/agent/thread_log.h"

namespace vramscope::agent {

/// Starts sending records to the ring in `memfd`. False if it cannot be mapped.
bool openChannel(int memfd, std::size_t ringWords, bool withStacks);
/// Waits for hooks that are writing, then unmaps the ring.
void closeChannel();
/// For a forked child, which must not write to its parent's ring.
void abandonChannel();

/// Between windows, hooks send no events. Definitions and notices still go out.
inline std::atomic<bool> isPaused = false;

namespace detail {

/// Keeps the channel open while it lives.
class ChannelUse {
public:
    ChannelUse();
    ~ChannelUse();
    ChannelUse(const ChannelUse&) = delete;
    ChannelUse& operator=(const ChannelUse&) = delete;

    /// Null when no viewer is attached.
    ThreadLog* log() const;
    void countLost() const;

private:
    Channel* channel_ = nullptr;
};

} // namespace detail

/// Calls `write(ThreadLog&)` if a viewer is attached. Never throws into the job.
template <class Write>
void withLog(const Write& write) {
    const detail::ChannelUse use;
    try {
        if (ThreadLog* log = use.log()) write(*log);
    } catch (const std::exception&) {
        use.countLost();
    }
}

/// The same for an event, which is left out between windows.
template <class Write>
void withEventLog(const Write& write) {
    if (!isPaused.load(std::memory_order_relaxed)) withLog(write);
}

template <class Payload>
void emit(const Payload& payload, std::string_view text = {}) {
    withLog([&](ThreadLog& log) { log.write(payload, text); });
}

/// For other work on the job's threads.
template <class Work>
void withoutThrowing(const Work& work) {
    try {
        work();
    } catch (const std::exception&) {
        detail::ChannelUse().countLost();
    }
}

} // namespace vramscope::agent
