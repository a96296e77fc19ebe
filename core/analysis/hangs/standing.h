// Where one process stands at the end of its recording.
#pragma once

#include "core/analysis/hangs/collective_log.h"
#include "core/analysis/hangs/threads.h"

namespace vramscope {

struct Standing {
    std::int64_t rank = 0;
    std::optional<std::int64_t> worldSize;
    Timestamp time = 0;
    std::int64_t unixTime = 0;

    std::vector<ThreadView> threads;
    std::optional<CollectiveLog> log;
    /// It is one of PyTorch's own dumps, which tells neither how long it has waited nor where its threads
    /// are.
    bool isDump = false;

    Duration quiet = 0;  // For how long it was seen to make no progress.
    Duration waited = 0; // The same, or longer if its log shows that.
    Duration usualStep = kUnknown, gilHeld = 0;
    bool isStalled = false; // That is far longer than usual. It may still be only idle.
    bool moves = false;     // Its leading thread was in several functions meanwhile.
    bool trains = false;    // It has an optimizer, or has taken steps with backward.
    /// The thread that is in the middle of the job's work, if any is.
    std::optional<std::size_t> working;

    /// That one, or else the main thread. Null without threads.
    const ThreadView* leadingThread() const {
        return threads.empty() ? nullptr : &threads[working.value_or(0)];
    }
    /// The thread that has kept the GIL from the leading one for seconds, or null.
    const ThreadView* gilKeeper() const;
    /// The worker that the leading thread seems to wait for, or null.
    const ThreadView* stuckWorker() const;
};

/// Nothing for a recording with neither threads nor collectives, or of several ranks.
std::optional<Standing> standingOf(const Recording& recording);

} // namespace vramscope
