#pragma once

#include <stop_token>

#include "capture/host/child_process.h"
#include "core/base/file.h"

namespace vramscope {

/// A job started with the agent preloaded. Each of its processes calls us once it has loaded PyTorch or CUDA.
class Launch {
public:
    /// Throws Error.
    explicit Launch(Command command);

    ChildProcess& job() { return job_; }
    /// Nothing if the job ends first, or `stop` is requested.
    UniqueFd waitForAgent(const std::stop_token& stop);
    /// An agent that is calling now, if any.
    UniqueFd takeCaller();
    void stopListening() { listener_ = UniqueFd(); }

private:
    Command prepare(Command command);

    UniqueFd listener_;
    UniqueFd agentFile_;
    ChildProcess job_; // Last, because it starts from the others.
};

} // namespace vramscope
