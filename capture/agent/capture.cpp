#include "capture/agent/capture.h"

#include <algorithm>
#include <utility>

#include "capture/agent/cuda/nvtx.h"
#include "capture/agent/cuda/sources.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/exit_watch.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/census.h"
#include "capture/agent/torch/sources.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Signal;

constexpr auto kHeartbeatPeriod = 100ms;

/// In the order in which they start.
std::array<Source*, 6> sources() {
    return {&memorySource(), &census::source(), &stateSource(),
            &kernelSource(), &nvtx::source(),   &operatorSource()};
}

} // namespace

Capture::Capture(Situation situation) : situation_(std::move(situation)) {
    setModes();
    if (const std::string version = python_frames::version(); !version.empty())
        emit(protocol::Fact{protocol::Fact::PythonVersion}, version);
    if (!situation_.isFromStart) emit(Signal{Signal::AttachedLate});
    lookForTorch();
    for (Source* source : sources()) source->poll(situation_);
    emit(Signal{Signal::Ready});
    situation_.isReady = true;
    poll();
    situation_.isFromStart = true; // Whatever the job loads from now on, we are there first.
    situation_.isDriverStarting = false;
}

void Capture::setModes() const {
    isPaused = situation_.isPaused();
    young_blocks::setMode(!isPaused              ? MemoryMode::Events
                          : situation_.hasBudget ? MemoryMode::Totals
                                                 : MemoryMode::Off);
}

void Capture::lookForTorch() {
    const std::uint64_t loads = Library::loadCount();
    if (std::exchange(librariesSeen_, loads) == loads) return;
    const auto torchCpu = Library::find("libtorch_cpu.so");
    const auto c10 = torchCpu ? Library::find("libc10.so") : std::nullopt;
    if (!torchCpu || !c10) return;
    exit_watch::renew();
    if (!exit_watch::hasBegun()) situation_.torch = {*torchCpu, *c10};
}

void Capture::poll() {
    if (!situation_.torch) lookForTorch();
    const auto now = std::chrono::steady_clock::now();
    situation_.isHeartbeat = now >= nextHeartbeat_;
    for (Source* source : sources()) source->poll(situation_);
    if (young_blocks::catchUp()) busyUntil_ = now + 1s;
    if (situation_.isHeartbeat) {
        nextHeartbeat_ = now + kHeartbeatPeriod;
        young_blocks::sendTotals();
        emit(Signal{Signal::Heartbeat});
    }
    prepareRing();
}

void Capture::onDriverStarting() {
    situation_.isDriverStarting = true;
    kernelSource().poll(situation_);
    situation_.isDriverStarting = false;
}

void Capture::switchTo(protocol::Sources wanted) {
    const bool wasPaused = situation_.isPaused();
    situation_.wanted = wanted;
    situation_.isHeartbeat = false;
    if (!situation_.torch) return;
    if (situation_.hasBudget) {
        young_blocks::list();
        emit(protocol::Sampling{situation_.isPaused() ? 0U : 1U});
    } else if (wasPaused && !situation_.isPaused()) {
        emit(Signal{Signal::Resumed});
    }
    setModes();
    for (Source* source : sources()) {
        if (wasPaused != situation_.isPaused())
            wasPaused ? source->start(situation_) : source->pause(situation_);
    }
    kernelSource().poll(situation_);
}

void Capture::obey(const protocol::Command& command) {
    for (Source* source : sources()) source->obey(command, situation_);
}

void Capture::finish(Ending ending) {
    const auto all = sources();
    std::for_each(all.rbegin(), all.rend(), [ending](Source* source) { source->stop(ending); });
    young_blocks::setMode(MemoryMode::Off);
    emit(Signal{Signal::Heartbeat});
}

void Capture::abandonInChild() {
    young_blocks::abandon();
    for (Source* source : sources()) source->afterFork();
}

} // namespace vramscope::agent
