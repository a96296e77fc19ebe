// The agent's entry points, and the control thread that serves one viewer at a time.
// The library is never unloaded, and nothing here is destroyed at exit: hooks may run until the very end.
#include <poll.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "capture/agent/agent_thread.h"
#include "capture/agent/capture.h"
#include "capture/agent/cuda_driver.h"
#include "capture/agent/cupti_hooks.h"
#include "capture/agent/emitter.h"
#include "capture/agent/library.h"
#include "capture/agent/python_worker.h"
#include "capture/protocol/control.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Command;

constexpr int kPollMilliseconds = 10;
constexpr int kHandshakeMilliseconds = 2000;

class Agent {
public:
    explicit Agent(std::string launcher)
        : launcher_(std::move(launcher)),
          listener_(protocol::listenOn(protocol::agentSocketName("self", getpid()))) {}

    void serve() {
        for (bool mustPoll = true;;) {
            std::array<pollfd, 2> sockets{{{listener_, POLLIN, 0}, {viewer_, POLLIN, 0}}};
            poll(sockets.data(), sockets.size(), mustPoll ? kPollMilliseconds : -1);
            const std::lock_guard lock(mutex_);
            // A job that closes descriptors it does not own may reuse the number, so we stop touching it.
            if ((sockets[0].revents & POLLNVAL) != 0) listener_ = -1;
            if (exiting_) return;
            if (sockets[1].revents != 0) obeyViewer();
            if ((sockets[0].revents & POLLIN) != 0) greet(protocol::acceptFrom(listener_), false);
            if (!launcher_.empty() && jobIsWorthWatching()) callLauncher();
            if (capture_) capture_->poll();
            watchForExit();
            mustPoll = capture_ || !launcher_.empty();
        }
    }

    /// Runs on the job's thread inside cuInit, so that not even the first kernel is missed.
    void onDriverStarting() {
        const std::lock_guard lock(mutex_);
        if (!launcher_.empty()) callLauncher();
        if (capture_) capture_->startGpu();
        watchForExit();
    }

    void onExit() {
        if (!mutex_.try_lock_for(1s)) return;
        exiting_ = true;
        detach();
        mutex_.unlock();
    }

    /// In a forked child only the forking thread exists, so no lock can be trusted.
    void closeSockets() const {
        if (listener_ >= 0) close(listener_);
        if (viewer_ >= 0) close(viewer_);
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
        const bool accepted =
            protocol::peerIsUsOrRoot(socket) &&
            protocol::sendMessage(socket, protocol::Hello{.busy = capture_.has_value()}) && !capture_ &&
            poll(&reply, 1, kHandshakeMilliseconds) == 1 && protocol::receiveMessage(socket, start, &ring) &&
            start.verb == Command::Start && openChannel(ring, start.ringWords, start.withOperators != 0);
        if (ring >= 0) close(ring);
        if (!accepted) {
            close(socket);
            return;
        }
        viewer_ = socket;
        capture_.emplace(start.withOperators != 0, fromStart);
    }

    void obeyViewer() {
        Command command;
        if (!capture_ || !protocol::receiveMessage(viewer_, command)) command.verb = Command::Stop;
        if (command.verb == Command::NameModules) capture_->nameModules();
        if (command.verb == Command::SendBaselines) capture_->sendBaselines();
        if (command.verb == Command::Stop) detach();
    }

    void detach() {
        if (!capture_) return;
        capture_->finish(exiting_);
        capture_.reset();
        closeChannel();
        close(viewer_.exchange(-1));
    }

    void watchForExit();

    std::timed_mutex mutex_;
    std::string launcher_; // The socket of the host that launched this job, until we have called it.
    std::atomic<int> listener_;
    std::atomic<int> viewer_ = -1;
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
    std::atexit([] {
        if (Agent* agent = running) agent->onExit();
    });
}

void onForkInChild() {
    abandonChannel();
    python_worker::abandon();
    cupti_hooks::abandon();
    if (const Agent* agent = running.exchange(nullptr)) agent->closeSockets();
}

void serve() {
    try {
        running.load()->serve();
    } catch (const std::exception&) {
        running.load()->onExit();
    }
}

void start(const char* launcher) {
    static const bool survivesFork = pthread_atfork(nullptr, nullptr, onForkInChild) == 0;
    if (running != nullptr || !survivesFork) return;
    running = new Agent(launcher != nullptr ? launcher : "");
    startThread("vramscope", serve);
}

/// A launch preloads us into every process of the job. Shells and tools should not get a thread.
[[gnu::constructor]] void onLoad() {
    const char* launcher = std::getenv(protocol::kLaunchVariable);
    if (launcher != nullptr && !python_frames::version().empty()) start(launcher);
}

} // namespace
} // namespace vramscope::agent

extern "C" {

/// Called by the injector's thread.
void vramscope_agent_start() { // NOLINT(readability-identifier-naming)
    vramscope::agent::start(nullptr);
}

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
