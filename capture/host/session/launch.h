#pragma once

#include "capture/host/process/child_process.h"
#include "capture/host/session/peer.h"
#include "core/base/file.h"

namespace vramscope {

/// A job started with the agent preloaded. Each of its processes calls us once it has loaded PyTorch or CUDA.
class Launch {
public:
    /// Throws Error.
    explicit Launch(Command command);

    ChildProcess& job() { return job_; }

    /// A process that has called, if any. The helpers of torchrun's ranks are turned away.
    std::optional<Peer> takeCaller(int waitMilliseconds);
    void stopListening() { listener_ = UniqueFd(); }
    /// The ranks that have called, as torchrun numbers them.
    const std::vector<ProcessInfo>& ranks() const { return ranks_; }

private:
    Command prepare(Command command);

    UniqueFd listener_;
    UniqueFd agentFile_;
    std::vector<ProcessInfo> ranks_;
    ChildProcess job_; // It comes last, because starting it needs the other members.
};

} // namespace vramscope
