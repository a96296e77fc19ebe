#pragma once

#include <functional>

#include "capture/host/process/processes.h"
#include "capture/host/session/agent_link.h"
#include "capture/host/session/device_monitor.h"
#include "core/store/metadata.h"

namespace vramscope {

/// One process's records, with NVML's samples among them. For one thread.
class AgentFeed {
public:
    using Sink = std::function<void(const protocol::Record&)>;

    /// Throws Error.
    AgentFeed(UniqueFd socket, CaptureLevel level, const protocol::Plan& plan, Sink sink);

    const ProcessInfo& process() const { return process_; }
    /// What is known before the first record.
    Metadata metadata() const;

    /// Reads what has arrived, and waits for more if that was little. False once the agent has hung up.
    bool pump(int waitMilliseconds);
    /// Detaches if need be, and reads the rest.
    void finish();

    void send(const protocol::Command& command) const { link_.send(command); }
    /// Both answers cost the job a walk over its heap, so the requests are rationed.
    void askForNames() { needsNames_ = true; }
    void askForBaselines() { needsBaselines_ = true; }

private:
    using Clock = std::chrono::steady_clock;

    /// Returns whether more is waiting.
    bool drain();
    void sendRequests();

    AgentLink link_;
    CaptureLevel level_;
    ProcessInfo process_;
    Sink sink_;
    DeviceMonitor devices_;
    bool hungUp_ = false, finished_ = false;
    bool needsNames_ = false, needsBaselines_ = false;
    Clock::time_point nextNameRequest_, nextBaselineRequest_;
    Clock::duration namePause_ = std::chrono::milliseconds(250);
};

} // namespace vramscope
