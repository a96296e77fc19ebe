#include "capture/host/session/attach.h"

#include <fcntl.h>
#include <sched.h>

#include <thread>

#include "capture/host/process/child_process.h"
#include "capture/host/process/installation.h"
#include "capture/injector/exit_status.h"
#include "capture/protocol/control.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

[[noreturn]] void explainRefusal(const ProcessInfo& process, const std::string& detail,
                                 std::vector<std::string> command) {
    const std::string start = cannotAttach(process.pid);
    const std::string launch = "start the job with `vramscope record`, which needs no ptrace.";
    const int scope = ptraceScope().value_or(0);
    if (process.tracer != 0) {
        throw Error(start + "process " + std::to_string(process.tracer) +
                    " is tracing it. Close that debugger and try again.");
    }
    if (scope >= 3)
        throw Error(start + "this machine forbids ptrace (kernel.yama.ptrace_scope is 3). Instead, " +
                    launch);
    if (geteuid() == 0) {
        throw Error(start + detail + ", even for root. In a container, add the SYS_PTRACE capability; or " +
                    launch);
    }
    const std::string yama =
        "this machine lets only root attach to a running process (kernel.yama.ptrace_scope is " +
        std::to_string(scope) + ")";
    throw InjectionNotPermitted(start + (scope > 0 ? yama : detail) + ".", std::move(command));
}

void inject(const ProcessInfo& process, const std::vector<std::string>& elevate) {
    std::vector<std::string> command{installation::injectorProgram(), std::to_string(process.pid),
                                     installation::agentLibrary()};
    command.insert(command.begin(), elevate.begin(), elevate.end());
    // The injector gets a process group of its own, so that a SIGKILL for ours cannot catch it with the job
    // stopped. pkexec stays in our group, because it may need the terminal.
    const auto [status, output, errors] = runToEnd(command, elevate.empty());
    if (status == injector::kLoaded) return;
    if (status == injector::kNotPermitted && elevate.empty()) explainRefusal(process, errors, command);
    throw Error(cannotAttach(process.pid) +
                (errors.empty() ? command[0] + " ended with status " + std::to_string(status) : errors) +
                (errors.ends_with('.') ? "" : "."));
}

} // namespace

InjectionNotPermitted::InjectionNotPermitted(const std::string& cause, std::vector<std::string> injectCommand)
    : Error(cause +
            " Load the agent with this command, which alone runs as root, and then attach again:\n  sudo " +
            shellCommand(injectCommand)),
      cause(cause),
      injectCommand(std::move(injectCommand)) {}

std::optional<int> ptraceScope() {
    const auto text = readFile("/proc/sys/kernel/yama/ptrace_scope");
    return text && !text->empty() ? std::optional(text->front() - '0') : std::nullopt;
}

ProcessInfo requireAttachable(pid_t pid) {
    const auto process = inspectProcess(pid);
    const std::string start = cannotAttach(pid);
    if (!process)
        throw Error(start +
                    "there is no such process, or it has ended. `vramscope doctor` lists the running jobs.");
    if (process->uid != geteuid() && geteuid() != 0) {
        throw Error(start + "it belongs to " + process->user + ". Run vramscope as that user, or as root.");
    }
    if (process->isReadable && !process->isAttachable()) {
        throw Error(start + "`" + printable(process->command) +
                    "` is not a Python or CUDA process. If it started your job, " +
                    "attach to its child; `vramscope doctor` lists the running jobs.");
    }
    if (process->isSuspended)
        throw Error(start + "it is suspended. Resume it (`fg` or `kill -CONT`) and try again.");
    return *process;
}

UniqueFd connectToLoadedAgent(const ProcessInfo& process) {
    const std::string pid = std::to_string(process.pid);
    const std::string name = protocol::agentSocketName(pid, process.innerPid);
    UniqueFd socket(protocol::connectTo(name));
    if (!socket && geteuid() == 0) {
        // A container has socket names of its own. Entering its namespace changes a thread for good.
        std::thread([&] {
            const UniqueFd network(open(("/proc/" + pid + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC));
            if (network && setns(network.get(), CLONE_NEWNET) == 0)
                socket = UniqueFd(protocol::connectTo(name));
        }).join();
    }
    // Anyone can take a name in the abstract namespace, so we check who has answered.
    return socket && (pidOfPeer(socket) == process.pid || protocol::peerOf(socket.get()).pid == getpid())
               ? std::move(socket)
               : UniqueFd();
}

Peer connectToAgent(const ProcessInfo& process, const std::vector<std::string>& elevate) {
    UniqueFd socket = connectToLoadedAgent(process);
    if (!socket) {
        inject(process, elevate);
        socket = connectToLoadedAgent(process);
    }
    if (socket) {
        Peer peer = readHello(std::move(socket), 10'000);
        if (process.rank)
            std::tie(peer.process.rank, peer.process.worldSize) = std::tie(process.rank, process.worldSize);
        return peer;
    }
    if (!inspectProcess(process.pid)) throw Error(cannotAttach(process.pid) + "it has ended.");
    throw Error(
        cannotAttach(process.pid) +
        "its agent does not answer. If the job is in a container, run vramscope inside it, or as root.");
}

} // namespace vramscope
