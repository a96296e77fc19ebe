// One viewer's stay in the job. It tells the sources what is wanted and what the job has loaded.
#pragma once

#include <chrono>

#include "capture/agent/runtime/source.h"

namespace vramscope::agent {

class Capture {
public:
    /// The channel must be open. `situation` gives the level, the first sources and how the job stands.
    explicit Capture(Situation situation);

    /// To be called every few milliseconds.
    void poll();
    /// Runs on the job's thread inside cuInit, so that not even the first kernel is missed.
    void onDriverStarting();
    bool hasTorch() const { return situation_.torch.has_value(); }
    /// Whether it needs a poll only ten times a second.
    bool isResting() const {
        return situation_.torch && situation_.isPaused() && nextHeartbeat_ > busyUntil_;
    }
    /// At the edge of a step. Waits a moment for the state that a window starts from.
    void switchTo(protocol::Sources wanted);
    void obey(const protocol::Command& command);
    static void finish(Ending ending);
    static void abandonInChild();

private:
    void setModes() const;
    void lookForTorch();

    Situation situation_;
    std::uint64_t librariesSeen_ = 0;
    std::chrono::steady_clock::time_point nextHeartbeat_;
    std::chrono::steady_clock::time_point busyUntil_; // The CPU's queue of changes has lately filled fast.
};

} // namespace vramscope::agent
