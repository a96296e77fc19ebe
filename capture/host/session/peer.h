#pragma once

#include "capture/host/process/processes.h"
#include "core/base/file.h"

namespace vramscope {

/// An agent that has said Hello, and waits to be started.
struct Peer {
    UniqueFd socket;
    ProcessInfo process;   // With its rank as the agent found it.
    bool isForked = false; // From another process of a launched job.
};

/// The process at the other end, or 0 if the kernel cannot tell: gVisor before November 2025 names the asker.
pid_t pidOfPeer(const UniqueFd& socket);

/// Throws Error if the agent cannot start a capture.
Peer readHello(UniqueFd socket, int waitMilliseconds);

/// How every error about attaching starts.
std::string cannotAttach(pid_t pid);

} // namespace vramscope
