// One viewer's stay in the job. Turns each source of events on as soon as the job has what it needs.
#pragma once

#include <chrono>
#include <cstdint>

#include "capture/agent/runtime/library.h"
#include "capture/protocol/control.h"

namespace vramscope::agent {

class Capture {
public:
    /// The channel must be open. `fromStart` says that the job cannot have made a tensor yet.
    Capture(protocol::Level level, protocol::Sources sources, bool fromStart);

    /// To be called every few milliseconds.
    void poll();
    /// How many sources are on that need an orderly end when the job exits.
    int sourcesStarted() const { return int{torchStarted_} + int{gpuStarted_}; }
    bool isBetweenWindows() const { return torchStarted_ && sources_ == protocol::Sources::None; }
    /// For when the driver itself says that it is starting, and so may not be asked.
    void startGpu();
    /// At the edge of a step. Waits a moment for the state that a window starts from.
    void switchTo(protocol::Sources sources);
    /// Unless this step needs them. They stay on after a window, because the GPU runs behind.
    void stopKernels();
    void nameModules();
    void sendBaselines() const;
    /// `jobIsExiting` leaves Python and PyTorch alone, since they may be half gone.
    void finish(bool jobIsExiting) const;

private:
    void lookAtLibraries();
    void announceReady();
    void describeState(bool jobWaits) const;
    unsigned nameTasks() const;
    unsigned baselineTasks() const;

    protocol::Level level_;
    protocol::Sources sources_;
    std::optional<Library> torchCpu_;
    bool withOperators_;
    bool fromStart_;     // What we find in the job now has made no tensor yet.
    bool jobIsStarting_; // It was launched, and its modules have not been named yet.
    bool ready_ = false;
    bool torchStarted_ = false;
    bool cudaMemoryStarted_ = false;
    bool cpuMemoryWorks_ = false;
    bool gpuStarted_ = false;
    bool devicesSent_ = false;
    std::uint64_t librariesSeen_ = 0;
    std::chrono::steady_clock::time_point nextHeartbeat_;
};

} // namespace vramscope::agent
