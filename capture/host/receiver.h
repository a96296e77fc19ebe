#pragma once

#include "capture/host/agent_link.h"
#include "capture/host/device_monitor.h"
#include "capture/host/record_decoder.h"

namespace vramscope {

/// Builds a recording from one process's agent, and asks the agent for what turns out to be missing.
/// For one thread.
class Receiver {
public:
    /// Throws Error.
    Receiver(UniqueFd socket, CaptureLevel level);

    pid_t pid() const { return link_.pid(); }
    /// Reads what has arrived, and waits for more if that was little. False once the agent has hung up.
    bool pump(int waitMilliseconds);
    /// Detaches if need be, reads the rest and completes the recording.
    void finish();

    /// Whether the state at attach has arrived.
    bool hasStarted() const { return decoder_.origin().has_value(); }
    bool jobHasOptimizer() const { return decoder_.jobHasOptimizer(); }
    RecordingBuilder& builder() { return builder_; }

private:
    using Clock = std::chrono::steady_clock;

    std::size_t drain();
    void askForWhatIsMissing();

    AgentLink link_;
    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    DeviceMonitor devices_;
    bool hungUp_ = false;
    bool finished_ = false;
    Clock::time_point nextNameRequest_, nextBaselineRequest_;
    Clock::duration namePause_ = std::chrono::milliseconds(250);
};

} // namespace vramscope
