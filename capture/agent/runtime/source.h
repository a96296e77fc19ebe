// One kind of event that the agent can get from the job.
#pragma once

#include <optional>

#include "capture/agent/runtime/library.h"
#include "capture/protocol/control.h"

namespace vramscope::agent {

struct TorchLibraries {
    Library cpu, c10;
};

/// What a capture wants now, and what it has found in the job.
struct Situation {
    protocol::Level level = protocol::Level::Memory;
    protocol::Sources wanted = protocol::Sources::None;
    bool isFromStart = false; // Whatever turns up in the job now has made no tensor yet.
    bool jobWaits = false;    // For the capture to start.
    bool isReady =
        false; // The recording has begun. The first poll comes before that, for the state at attach.
    bool isHeartbeat = false;      // This poll is one of ten a second.
    bool isDriverStarting = false; // This poll is inside cuInit, so the driver may not be asked anything.
    bool hasWindows = false, takesCensuses = false;
    bool hasBudget =
        false; // Its samples start and pause the sources as windows do, but memory is never out of sight.
    std::int64_t censusBytes = 0; // As the capture starts.
    std::optional<TorchLibraries> torch;

    bool isPaused() const { return wanted == protocol::Sources::None; }
    bool followsMemory() const { return hasBudget || !isPaused(); }
};

enum class Ending {
    Detach,
    DetachAndFinalize,
    JobExits, // Python and PyTorch may be half gone, and must be left alone.
};

/// A source lives as long as the process, like its hooks. No two of its functions run at once.
class Source {
public:
    /// Every few milliseconds. A source turns itself on here, once the job has what it needs.
    virtual void poll(const Situation& situation) = 0;
    /// A window begins, and the job's thread waits.
    virtual void start(const Situation&) {}
    /// A window has ended.
    virtual void pause(const Situation&) {}
    virtual void obey(const protocol::Command&, const Situation&) {}
    /// The capture is over. The next poll belongs to a new one.
    virtual void stop(Ending ending) = 0;
    /// In a forked child, where no other thread exists and any lock may be held. Also ends the capture.
    virtual void afterFork() = 0;

protected:
    ~Source() = default;
};

} // namespace vramscope::agent
