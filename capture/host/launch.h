#pragma once

#include <stop_token>

#include "capture/host/child_process.h"
#include "capture/host/receiver.h"

namespace vramscope {

/// A job started with the agent preloaded. Each of its processes calls us once it has loaded PyTorch or CUDA.
class Launch {
public:
    /// Throws Error.
    explicit Launch(Command command);

    ChildProcess& job() { return job_; }

    /// Records every process that calls until one does real work, and returns that one. Launchers and helpers
    /// import PyTorch too. If the job ends or `stop` is requested first, it is the first caller, or null if
    /// none called.
    std::unique_ptr<Receiver> chooseProcess(CaptureLevel level, const std::stop_token& stop);
    /// Turns away those that have called since.
    void refuseCallers();
    void stopListening() { listener_ = UniqueFd(); }
    /// The processes that called and are not recorded.
    const std::vector<pid_t>& others() const { return others_; }

private:
    Command prepare(Command command);
    UniqueFd takeCaller();

    UniqueFd listener_;
    UniqueFd agentFile_;
    std::vector<pid_t> others_;
    ChildProcess job_; // Last, because it starts from the others.
};

} // namespace vramscope
