// One viewer's stay in the job. Turns each source of events on as soon as the job has what it needs.
#pragma once

#include <chrono>
#include <cstdint>

#include "capture/protocol/control.h"

namespace vramscope::agent {

class Capture {
public:
    /// The channel must be open. `fromStart` says that the job cannot have made a tensor yet.
    Capture(protocol::Level level, bool fromStart);

    /// To be called every few milliseconds.
    void poll();
    /// Whether the job has loaded anything that needs an orderly end when it exits.
    int sourcesStarted() const { return int{torchStarted_} + int{gpuStarted_}; }
    /// For when the driver itself says that it is starting, and so may not be asked.
    void startGpu();
    void nameModules() const;
    void sendBaselines() const;
    /// `jobIsExiting` leaves Python and PyTorch alone, since they may be half gone.
    void finish(bool jobIsExiting) const;

private:
    void lookAtLibraries();
    void announceReady();

    protocol::Level level_;
    bool withOperators_;
    bool fromStart_;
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
