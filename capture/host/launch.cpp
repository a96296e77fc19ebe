#include "capture/host/launch.h"

#include <fcntl.h>
#include <poll.h>

#include <random>

#include "capture/host/installation.h"
#include "capture/protocol/control.h"
#include "core/analysis/overview.h"

namespace vramscope {

namespace {

bool hasDoneWork(const Recording& recording) {
    constexpr std::int64_t kMoreThanAnImport = 64 << 10;
    const auto device = mainDevice(recording);
    return !recording.modules.empty() || !recording.gpuWork.empty() ||
           (device && (*device != kCpu || recording.memory.at(kCpu).peak.allocated > kMoreThanAnImport));
}

} // namespace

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
    if (std::getenv("CUDA_INJECTION64_PATH") == nullptr) command.environment["CUDA_INJECTION64_PATH"] = agent;
    return command;
}

UniqueFd Launch::takeCaller() {
    UniqueFd socket(protocol::acceptFrom(listener_.get()));
    if (!socket || !protocol::peerIsUsOrRoot(socket.get())) return {};
    others_.push_back(protocol::peerOf(socket.get()).pid);
    return socket;
}

void Launch::refuseCallers() {
    while (takeCaller()) {
    }
}

std::unique_ptr<Receiver> Launch::chooseProcess(CaptureLevel level, const std::stop_token& stop) {
    constexpr std::size_t kMostCandidates = 16;
    std::vector<std::unique_ptr<Receiver>> candidates;
    const auto choose = [&](std::size_t index) {
        std::erase(others_, candidates[index]->pid());
        return std::move(candidates[index]);
    };
    for (bool isOver = false; !isOver;) {
        isOver = stop.stop_requested() || job_.poll();
        pollfd caller{listener_.get(), POLLIN, 0};
        poll(&caller, 1, 5);
        try {
            UniqueFd socket = takeCaller();
            if (socket && candidates.size() < kMostCandidates)
                candidates.push_back(std::make_unique<Receiver>(std::move(socket), level));
        } catch (const Error&) { // It ended while it was calling.
        }
        for (std::size_t i = 0; i < candidates.size(); ++i) {
            const bool hasEnded = !candidates[i]->pump(0);
            if (hasEnded) candidates[i]->finish();
            if (hasDoneWork(candidates[i]->builder().store().current())) return choose(i);
            if (hasEnded && i > 0) candidates.erase(candidates.begin() + static_cast<std::ptrdiff_t>(i--));
        }
    }
    return candidates.empty() ? nullptr : choose(0);
}

} // namespace vramscope
