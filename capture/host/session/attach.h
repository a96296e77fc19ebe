// Getting a connection to the agent of a running process.
#pragma once

#include "capture/host/session/peer.h"
#include "core/base/error.h"
#include "core/base/file.h"

namespace vramscope {

/// Only loading the agent needs more rights than we have. `injectCommand`, run as root, does that alone.
class InjectionNotPermitted : public Error {
public:
    InjectionNotPermitted(const std::string& cause, std::vector<std::string> injectCommand);

    std::string cause;
    std::vector<std::string> injectCommand;
};

/// Yama's kernel.yama.ptrace_scope, if the kernel has it.
std::optional<int> ptraceScope();

/// Throws Error, with the remedy, if this is no process that we could attach to.
ProcessInfo requireAttachable(pid_t pid);

/// Nothing if the process has no agent.
UniqueFd connectToLoadedAgent(const ProcessInfo& process);

/// Loads the agent if need be. `elevate` goes before the injector's command, as in {"pkexec"}.
Peer connectToAgent(const ProcessInfo& process, const std::vector<std::string>& elevate = {});

} // namespace vramscope
