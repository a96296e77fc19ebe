#pragma once

#include "capture/host/process/ranks.h"
#include "capture/host/schedule/trigger_file.h"
#include "capture/host/schedule/window_recorder.h"

namespace vramscope {

/// Records windows from all the ranks of a job on this machine. For one thread.
class WindowedJob {
public:
    using Sink = std::function<void(StepWindow)>;

    WindowedJob(CaptureLevel level, const WindowOptions& options, RankChoice ranks,
                const std::string& triggerFile, Sink sink);

    /// Throws Error.
    void attach(const std::vector<ProcessInfo>& processes);
    /// Takes a launched job's caller, unless it is a trainer's helper or a rank that was not chosen.
    void follow(Peer peer);

    void pump();
    /// How long to sleep before the next pump().
    int pauseMilliseconds() const;
    /// Asks every rank for the same few steps, as soon as they can all give them.
    void trigger() { isTriggered_ = true; }
    /// With `hasFailed`, flight recorders give what they hold.
    void finish(bool hasFailed);

    bool isEmpty() const { return recorders_.empty(); }
    bool isTraining() const;
    /// Whether every step that ends from now on will count.
    bool isReady() const;
    /// The most that any rank has done, or nothing if no process was followed.
    std::optional<std::int64_t> stepsDone() const { return stepsDone_; }

private:
    bool isRank(const WindowRecorder& recorder) const;
    void deliver(WindowRecorder& recorder);
    void startWindowOnDemand();

    CaptureLevel level_;
    WindowOptions options_;
    RankChoice ranks_;
    TriggerFile triggerFile_;
    Sink sink_;
    std::list<WindowRecorder> recorders_;
    std::set<pid_t> parents_; // Of the callers.
    std::set<pid_t> haveWorked_;
    std::optional<std::int64_t> stepsDone_;
    bool isTriggered_ = false, isTriggeredByFile_ = false;
};

} // namespace vramscope
