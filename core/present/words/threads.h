// Threads and their stacks in words.
#pragma once

#include "core/analysis/hangs/standing.h"
#include "core/analysis/hangs/waits.h"

namespace vramscope {

/// "rank 3", or "ranks 0-2, 5".
std::string ranksLabel(const Ranks& ranks);
/// "MainThread", or "worker 4711".
std::string threadLabel(const ThreadView& thread);
/// "waits on a lock", or "runs aten::mm".
std::string describeWait(const ThreadView& thread);
/// " in Queue.get, called from train.py:20 next_batch". Empty without a stack.
std::string describePlace(const ThreadView& thread);

/// Threads that have the same stack and do the same, on any rank.
struct ThreadGroup {
    std::string who;   // "ranks 0, 2: MainThread", or "4 workers"
    std::string doing; // "waits on a lock"
    std::vector<Site> frames;
    std::size_t own = 0; // As in ThreadView.
    /// It holds the GIL, is a main thread, or is in the job's own code. The others are libraries' helpers.
    bool isTelling = false;
};

struct RankThreads {
    std::optional<std::int64_t> rank; // Nothing for a job with no ranks.
    const std::vector<ThreadView>* threads;
};

/// Those of the ranks in `first` come first, and then the telling ones.
std::vector<ThreadGroup> groupThreads(const std::vector<RankThreads>& ranks, const Ranks& first = {});

} // namespace vramscope
