#pragma once

#include <atomic>
#include <set>

#include "capture/host/session/agent_link.h"
#include "capture/host/session/periodic_task.h"
#include "capture/host/session/progress_watch.h"
#include "capture/host/threads/thread_sampler.h"

namespace vramscope {

/// Puts samples and dumps of a job's threads among its records, and has the agent send its collectives.
/// Reading another process can block, so that happens on a thread of its own.
class ThreadFeed {
public:
    using Sink = std::function<void(const protocol::Record&)>;

    ThreadFeed(AgentLink& link, CaptureLevel level, const protocol::Plan& plan);

    void observe(const protocol::Record& record);
    /// Gives what has been read since the last call. `isUpToDate` says that the ring has been read to its
    /// end.
    void deliver(const Sink& sink, bool isUpToDate);
    /// Stops sampling, and gives a last dump if the job is still there.
    void finish(const Sink& sink, bool jobRuns);

    /// Does nothing in a job without a process group.
    void askForCollectives();
    bool awaitsCollectives() const { return protocol::now() < collectivesDeadline_; }

private:
    void tick();
    void scheduleRequests(std::int64_t now);
    void queueNotes();

    AgentLink& link_;
    const bool takesSamples_, hasWindows_, hasBudget_;
    const std::int64_t start_ = protocol::now();

    // For the thread that reads the ring.
    ProgressWatch progress_;
    std::int64_t lastDump_ = 0, lastCollectives_ = start_, collectivesDeadline_ = 0, lastNaming_ = 0;
    std::set<std::int32_t> namedThreads_;
    bool needsNames_ = false;

    // For the sampling thread.
    ThreadSampler sampler_;
    std::int64_t nextSample_ = 0, nextSearch_ = 0;

    std::atomic<bool> wantsDump_ = false, isPaused_ = false;
    std::atomic<std::int64_t> lastMove_ = 0;      // Between windows.
    std::atomic<std::int64_t> lateFrom_ = kNever; // Under a budget, a late step is sampled from outside.
    std::mutex mutex_;                            // For the notes.
    std::vector<ThreadSampler::Note> notes_;
    std::optional<PeriodicTask> task_; // Last, so that it stops first.
};

} // namespace vramscope
