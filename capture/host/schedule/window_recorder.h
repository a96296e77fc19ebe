#pragma once

#include <list>

#include "capture/host/schedule/history.h"
#include "capture/host/session/agent_feed.h"

namespace vramscope {

struct WindowOptions {
    protocol::Plan plan;
    std::int64_t keptEvents = 0, keptSteps = 0; // For the flight recorder. 0 for no such limit.
    std::optional<std::int64_t> rank;           // In place of the job's own.
    bool finalizesCupti = false;
};

/// A range of steps of one rank, which becomes one file. It has nothing to do with the GUI's window.
struct StepWindow {
    /// Where both are scheduled, the kernels' windows give the traces and the memory's give the snapshots.
    enum Purpose : unsigned { kKernels = 1, kMemory = 2 };

    std::int64_t rank = 0;
    std::int64_t stepsDone = 0;
    unsigned purposes = kKernels | kMemory;
    bool isFailure = false; // An OOM, a crash or a kill.
    bool isStall = false;
    History::Excerpt excerpt;
};

/// Cuts one process's records into windows, in bounded memory. For one thread.
class WindowRecorder {
public:
    /// Throws Error.
    WindowRecorder(Peer peer, CaptureLevel level, const WindowOptions& options);

    /// False once the agent has hung up.
    bool pump();
    /// Detaches if need be. With `hasFailed`, the flight recorder gives what it holds.
    void finish(bool hasFailed);
    std::vector<StepWindow> takeWindows() { return std::exchange(finished_, {}); }
    void recordOnDemand(protocol::Steps steps) const;

    const ProcessInfo& process() const { return feed_.process(); }
    bool isForked() const { return feed_.isForked(); }
    std::optional<std::int64_t> rank() const { return rank_; }
    bool hasOtherRanks() const { return worldSize_ > 1; }
    bool isReady() const { return isReady_; }
    bool isBetweenWindows() const { return isReady_ && beginnings_.empty(); }
    bool hasStepped() const { return done_ > options_.plan.firstStep; }
    /// Whether the process has done more than a launcher does.
    bool hasWorked() const { return hasStepped() || hasUsedModule_ || hasUsedGpu_; }
    bool hasUsedGpu() const { return hasUsedGpu_; }
    std::int64_t stepsDone() const { return done_; }
    /// How long the latest step took, or 0.
    Duration stepTime() const { return stepTime_; }

private:
    struct Pending {
        StepWindow window;
        Stretch stretch;
        std::int64_t lastNews = 0; // When it ended, or its latest kernel arrived.
        std::uint32_t lastLaunch = 0;
        enum { Nothing, NextStep, ExitStatus } waitsFor = Nothing;
        std::int64_t endTime = lastNews;
        bool hasForcedFlush = false;
    };

    void observe(const protocol::Record& record);
    void onSignal(protocol::Signal::What what);
    /// Extends the window to take in all records that have come so far.
    void extend(Pending& pending) const;
    void onStepEnd(const protocol::StepEdge& edge);
    void onStepBegin(const protocol::StepEdge& edge);
    /// The first step of the windows that contain `step`, and their purposes. `ending` takes only those that
    /// end with it.
    std::pair<std::int64_t, unsigned> windowsAround(std::int64_t step, bool ending) const;
    /// What the flight recorder holds, or else the open window.
    Stretch latestStretch() const;
    void onOom();
    void onThreadDump(const protocol::ThreadDump& dump);
    void onEnd(bool dependsOnExitStatus);
    void addFailure(bool dependsOnExitStatus);
    bool hasAllKernels(Pending& pending);
    void release(bool isOver);

    WindowOptions options_;
    History history_;
    AgentFeed feed_;
    std::optional<std::int64_t> rank_, worldSize_;
    std::int64_t now_ = 0;
    bool isReady_ = false, hasUsedModule_ = false, hasUsedGpu_ = false, hasEnded_ = false,
         hasExitedWell_ = false;
    std::set<std::uint64_t> namedModules_;

    std::int64_t done_;
    RecordNumber lastEnd_ = 0;
    std::int64_t lastEndTime_ = 0;
    Duration stepTime_ = 0;
    std::map<std::int64_t, RecordNumber> beginnings_; // Of the recorded steps that may still be needed.
    std::uint32_t lastLaunch_ = 0, lastWork_ = 0;     // Correlation ids.
    std::int64_t gpuCompleteBefore_ = INT64_MAX;

    std::list<Pending> pending_;
    std::vector<StepWindow> finished_;
    int oomFiles_ = 0;
    int stallFiles_ = 0;
    Duration stallWritten_ = 0;               // How long the stall has lasted that has a file, or 0.
    Duration longestStall_ = 0;               // Of those that the job got over.
    std::optional<std::int64_t> lastFailure_; // The time of the latest failure that got a file.
};

} // namespace vramscope
