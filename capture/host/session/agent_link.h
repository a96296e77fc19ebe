#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "capture/host/session/peer.h"
#include "capture/protocol/control.h"
#include "capture/protocol/ring.h"
#include "core/base/file.h"

namespace vramscope {

using CaptureLevel = protocol::Level;

/// "memory", "operators" or "full".
inline CaptureLevel captureLevelNamed(std::string_view name) {
    return name == "memory" ? CaptureLevel::Memory
           : name == "full" ? CaptureLevel::Full
                            : CaptureLevel::Operators;
}

inline const char* nameOf(CaptureLevel level) {
    return level == CaptureLevel::Memory ? "memory" : level == CaptureLevel::Full ? "full" : "operators";
}

/// The host's end of a capture: the control socket and the ring. Closing it detaches the agent.
class AgentLink {
public:
    /// Starts the capture. Throws Error.
    AgentLink(Peer peer, CaptureLevel level, const protocol::Plan& plan);

    /// The most memory that a census may take in the job now.
    std::int64_t roomForCensus() const;

    const ProcessInfo& process() const { return peer_.process; }
    bool isForked() const { return peer_.isForked; }
    protocol::RingReader& ring() { return ring_; }
    /// What the socket has no room for is kept, and sent in order by a later call of this or the next
    /// function.
    void send(const protocol::Command& command) const;
    /// Waits a moment for the agent to hang up, which it does after Stop and when the job ends.
    bool waitForHangUp(int milliseconds);
    /// Asks the agent to open a process's memory, and gives it at a later call. Any thread may call this.
    UniqueFd borrowMemory(pid_t innerPid);

private:
    void sendWaiting() const;

    Peer peer_;
    UniqueFd memfd_;
    std::shared_ptr<void> memory_;
    protocol::RingReader ring_;
    mutable std::mutex waitingMutex_;
    mutable std::deque<protocol::Command> waiting_;
    std::mutex mutex_;                // For the loans.
    std::map<pid_t, UniqueFd> loans_; // One that has been asked for is there, and empty until it comes.
};

} // namespace vramscope
