// The agent's entry points, and the control thread that serves one viewer at a time.
// The library is never unloaded, and nothing here is destroyed at exit: hooks may run until the very end.
#include <poll.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "capture/agent/capture.h"
#include "capture/agent/cuda/cupti_hooks.h"
#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/worker.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/runtime/library.h"
#include "capture/agent/runtime/own_socket.h"
#include "capture/agent/runtime/step_clock.h"
#include "capture/protocol/control.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Command;

constexpr int kPollMilliseconds = 10;
constexpr int kPausedMilliseconds = 100;
constexpr int kIdleMilliseconds = 1000;
constexpr int kHandshakeMilliseconds = 2000;

void switchSources(protocol::Sources sources);

class Agent {
public:
    explicit Agent(std::string launcher) : launcher_(std::move(launcher)) {}

    /// Also after the job has closed our socket.
    void listen() {
        if (listener_.get() < 0)
            listener_.adopt(protocol::listenOn(protocol::agentSocketName("self", getpid())));
    }

    void serve() {
        for (int wait = kPollMilliseconds;;) {
            std::array<pollfd, 2> sockets{{{listener_.get(), POLLIN, 0}, {viewer_.get(), POLLIN, 0}}};
            poll(sockets.data(), sockets.size(), wait);
            const std::lock_guard lock(mutex_);
            if (exiting_) return;
            if (capture_ && (sockets[1].revents != 0 || viewer_.get() < 0)) obeyViewer();
            if (sockets[0].revents != 0) greet(protocol::acceptFrom(listener_.get()), false);
            if (!launcher_.empty() && jobIsWorthWatching()) callLauncher();
            if (capture_) capture_->poll();
            watchForExit();
            wait = capture_ && capture_->isBetweenWindows() ? kPausedMilliseconds
                   : capture_ || !launcher_.empty()         ? kPollMilliseconds
                                                            : kIdleMilliseconds;
        }
    }

    /// Runs on the job's thread inside cuInit, so that not even the first kernel is missed.
    void onDriverStarting() {
        const std::lock_guard lock(mutex_);
        if (!launcher_.empty()) callLauncher();
        if (capture_) capture_->startGpu();
        watchForExit();
    }

    /// Runs on the job's thread that has ended a step.
    void switchTo(protocol::Sources sources) {
        const std::unique_lock lock(mutex_, 2s);
        if (lock && capture_) capture_->switchTo(sources);
    }

    bool isRecording() {
        const std::unique_lock lock(mutex_, 5s);
        return lock && capture_;
    }

    void onExit() {
        if (!mutex_.try_lock_for(1s)) return;
        exiting_ = true;
        detach();
        mutex_.unlock();
    }

    /// In a forked child only the forking thread exists, so no lock can be trusted.
    void closeSockets() {
        listener_.close();
        viewer_.close();
    }

private:
    bool jobIsWorthWatching() {
        const std::uint64_t loads = Library::loadCount();
        if (std::exchange(librariesSeen_, loads) != loads && Library::find("libtorch_cpu.so")) return true;
        return !python_frames::version().empty() && cuda_driver::deviceCount() > 0;
    }

    void callLauncher() { greet(protocol::connectTo(std::exchange(launcher_, {})), true); }

    void greet(int socket, bool fromStart) {
        if (socket < 0) return;
        Command start;
        int ring = -1;
        pollfd reply{socket, POLLIN, 0};
        const bool accepted = protocol::peerIsUsOrRoot(socket) &&
                              protocol::sendMessage(socket, protocol::Hello{.busy = capture_.has_value()}) &&
                              !capture_ && poll(&reply, 1, kHandshakeMilliseconds) == 1 &&
                              protocol::receiveMessage(socket, start, &ring) &&
                              start.verb == Command::Start &&
                              openChannel(ring, start.ringWords, start.level != protocol::Level::Memory);
        if (ring >= 0) close(ring);
        if (!accepted) {
            close(socket);
            return;
        }
        viewer_.adopt(socket);
        const protocol::Plan& plan = start.plan;
        capture_.emplace(start.level,
                         plan.hasWindows ? plan.sourcesFor(plan.firstStep) : protocol::Sources::All,
                         fromStart);
        step_clock::start(plan, switchSources);
    }

    void obeyViewer() {
        Command command;
        if (!protocol::receiveMessage(viewer_.get(), command)) command.verb = Command::Stop;
        if (command.verb == Command::NameModules) capture_->nameModules();
        if (command.verb == Command::SendBaselines) capture_->sendBaselines();
        if (command.verb == Command::Identify) python_worker::request(python_worker::kVersions);
        if (command.verb == Command::RecordSteps) step_clock::recordOnDemand(command.plan.onDemand);
        if (command.verb == Command::StopKernels) capture_->stopKernels();
        if (command.verb == Command::Stop) detach();
    }

    void detach() {
        if (!capture_) return;
        step_clock::stop();
        capture_->finish(exiting_);
        capture_.reset();
        closeChannel();
        viewer_.close();
    }

    void watchForExit();

    std::timed_mutex mutex_;
    std::string launcher_; // The socket of the host that launched this job, until we have called it.
    OwnSocket listener_;
    OwnSocket viewer_;
    std::optional<Capture> capture_;
    std::uint64_t librariesSeen_ = 0;
    int sourcesWatched_ = 0;
    bool exiting_ = false;
};

std::atomic<Agent*> running = nullptr;

/// Exit handlers run newest first. Registering after each source has started puts ours before its teardown.
void Agent::watchForExit() {
    if (!capture_ || capture_->sourcesStarted() <= sourcesWatched_) return;
    sourcesWatched_ = capture_->sourcesStarted();
    on_exit(
        [](int status, void*) {
            if (status == 0) emit(protocol::Signal{protocol::Signal::ExitsWell});
            if (Agent* agent = running) agent->onExit();
        },
        nullptr);
}

void switchSources(protocol::Sources sources) {
    std::optional<python::WithoutGil> released; // The worker needs it, to describe the job's state.
    if (python::holdsGil()) released.emplace();
    if (Agent* agent = running) agent->switchTo(sources);
}

void onForkInChild() {
    forkGuard().unlock();
    abandonChannel();
    step_clock::stop();
    python_worker::abandon();
    cupti_hooks::abandon();
    if (Agent* agent = running.exchange(nullptr)) agent->closeSockets();
}

void serve() {
    try {
        running.load()->serve();
    } catch (const std::exception&) {
        running.load()->onExit();
    }
}

void start(const char* launcher) {
    static const bool survivesFork =
        pthread_atfork([] { forkGuard().lock(); }, [] { forkGuard().unlock(); }, onForkInChild) == 0;
    if (!survivesFork) return;
    const bool isFirst = running == nullptr;
    if (isFirst) running = new Agent(launcher != nullptr ? launcher : "");
    running.load()->listen();
    if (isFirst) startThread("vramscope", serve);
}

/// A launch preloads us into every process of the job. Shells and tools should not get a thread.
[[gnu::constructor]] void onLoad() {
    const char* launcher = std::getenv(protocol::kLaunchVariable);
    if (launcher != nullptr && !python_frames::version().empty()) start(launcher);
}

} // namespace
} // namespace vramscope::agent

#pragma GCC visibility push(default)
extern "C" {

/// Called by the injector's thread, or by the Python package.
void vramscope_agent_start() { // NOLINT(readability-identifier-naming)
    vramscope::agent::start(nullptr);
}

// The rest of what the Python package calls. With no viewer, they do nothing.
// NOLINTBEGIN(readability-identifier-naming)

/// Waits for a capture that is starting.
int vramscope_is_recording() {
    vramscope::agent::Agent* agent = vramscope::agent::running;
    return agent != nullptr && agent->isRecording() ? 1 : 0;
}

void vramscope_step() {
    vramscope::agent::withoutThrowing(vramscope::agent::step_clock::onGivenStep);
}

void vramscope_record_steps(std::int64_t count) {
    vramscope::agent::step_clock::recordOnDemand({0, count});
}

void vramscope_mark(const char* name) {
    using namespace vramscope;
    agent::withEventLog([name](agent::ThreadLog& log) { log.write(protocol::Marker{}, name); });
}

void vramscope_fail() {
    vramscope::agent::emit(vramscope::protocol::Signal{vramscope::protocol::Signal::JobFailed});
}

// NOLINTEND(readability-identifier-naming)

/// Called by the CUDA driver when CUDA_INJECTION64_PATH names this library. Python jobs have started already.
int InitializeInjection() { // NOLINT(readability-identifier-naming)
    using namespace vramscope::agent;
    const char* launcher = std::getenv(vramscope::protocol::kLaunchVariable);
    if (launcher == nullptr || !python_frames::version().empty()) return 1;
    start(launcher);
    if (Agent* agent = running) agent->onDriverStarting();
    return 1;
}

} // extern "C"
#pragma GCC visibility pop
