#include "capture/host/session/launch.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <random>

#include "capture/host/process/installation.h"
#include "capture/host/process/ranks.h"
#include "capture/protocol/control.h"

namespace vramscope {

Launch::Launch(Command command) : job_(prepare(std::move(command))) {}

Command Launch::prepare(Command command) {
    const std::string name =
        "vramscope-host-" + std::to_string(getpid()) + "-" + std::to_string(std::random_device()());
    listener_ = UniqueFd(protocol::listenOn(name));
    if (!listener_) throw Error("Cannot open a local socket: " + describeErrno(errno) + ".");

    std::string agent = installation::agentLibrary();
    if (agent.find_first_of(" :") != std::string::npos) { // These separate the entries of LD_PRELOAD.
        agentFile_ = UniqueFd(open(agent.c_str(), O_RDONLY | O_CLOEXEC));
        agent = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(agentFile_.get());
    }
    const char* preloaded = std::getenv("LD_PRELOAD");
    command.environment["LD_PRELOAD"] =
        preloaded != nullptr && *preloaded != '\0' ? preloaded + (":" + agent) : agent;
    command.environment[protocol::kLaunchVariable] = name;
    for (const char* variable : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
        if (std::getenv(variable) == nullptr) command.environment[variable] = agent;
    }
    return command;
}

std::optional<Peer> Launch::takeCaller(int waitMilliseconds) {
    pollfd caller{listener_.get(), POLLIN, 0};
    poll(&caller, 1, waitMilliseconds);
    UniqueFd socket(protocol::acceptFrom(listener_.get()));
    if (!socket || !protocol::peerIsUsOrRoot(socket.get())) return {};
    try {
        Peer peer = readHello(std::move(socket), 2000);
        if (!peer.process.localRank) return peer;
        if (std::ranges::any_of(ranks_,
                                [&](const ProcessInfo& rank) { return inheritsRank(peer.process, rank); }))
            return {};
        ranks_.push_back(peer.process);
        return peer;
    } catch (const Error&) { // The process ended while it was calling.
        return {};
    }
}

} // namespace vramscope
