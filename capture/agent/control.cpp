#include "capture/agent/control.h"

#include <poll.h>

#include <cstdlib>
#include <utility>

#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/python/worker.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/exit_watch.h"
#include "capture/agent/runtime/memory_loan.h"
#include "capture/agent/runtime/step_clock.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Command;
using protocol::Hello;

constexpr int kPollMilliseconds = 10;
constexpr int kPausedMilliseconds = 100;
constexpr int kIdleMilliseconds = 1000;
constexpr int kHandshakeMilliseconds = 2000;

std::atomic<Control*> instance = nullptr;

bool hasTorch() {
    return Library::find("libtorch_cpu.so").has_value();
}

} // namespace

protocol::RankVariables ownRankVariables() {
    return protocol::readRankVariables([](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value != nullptr ? value : "");
    });
}

Control::Control(const Origin& origin)
    : launcher_(origin.launcher),
      hasCalledLauncher_(launcher_.empty()),
      hello_{.pid = getpid(), .isForked = origin.isForked ? 1U : 0U, .ranks = origin.ranks},
      followsTorch_(origin.followsTorch) {}

void Control::start(const Origin& origin) {
    const bool isFirst = instance == nullptr;
    if (isFirst) instance = new Control(origin);
    OwnSocket& listener = running()->listener_; // The job may have closed it.
    if (listener.get() < 0) listener.adopt(protocol::listenOn(protocol::agentSocketName("self", getpid())));
    if (!isFirst) return;
    startThread("vramscope", [] {
        try {
            running()->serve();
        } catch (const std::exception&) {
            running()->onExit();
        }
    });
}

Control* Control::running() {
    return instance;
}

void Control::abandonInChild() {
    abandonChannel();
    step_clock::stop();
    Capture::abandonInChild();
    if (Control* parents = instance.exchange(nullptr)) {
        parents->listener_.close();
        parents->viewer_.close();
    }
}

void Control::serve() {
    for (int wait = 0;;) {
        std::array<pollfd, 2> sockets{{{listener_.get(), POLLIN, 0}, {viewer_.get(), POLLIN, 0}}};
        poll(sockets.data(), sockets.size(), wait);
        const std::lock_guard lock(mutex_);
        if (capture_ && isExiting_) detach(Ending::JobExits);
        applySwitch();
        if (capture_ && (sockets[1].revents != 0 || viewer_.get() < 0)) obeyViewer();
        if (sockets[0].revents != 0) greet(protocol::acceptFrom(listener_.get()), {});
        if (!launcher_.empty() && !isExiting_ && isWorthWatching()) callLauncher(false);
        if (capture_) capture_->poll();
        if (const auto wanted = capture_ && capture_->hasTorch() ? step_clock::poll() : std::nullopt)
            capture_->switchTo(*wanted);
        wait = capture_ && capture_->isResting() ? kPausedMilliseconds
               : capture_ || !launcher_.empty()  ? kPollMilliseconds
                                                 : kIdleMilliseconds;
    }
}

bool Control::isWorthWatching() {
    const std::uint64_t loads = Library::loadCount();
    if (std::exchange(librariesSeen_, loads) != loads && hasTorch()) return true;
    return !python_frames::version().empty() && cuda_driver::deviceCount() > 0;
}

void Control::callLauncher(bool isDriverStarting) {
    greet(protocol::connectTo(std::exchange(launcher_, {})),
          {.isFromStart = !followsTorch_, .jobWaits = followsTorch_, .isDriverStarting = isDriverStarting});
    hasCalledLauncher_ = true;
}

void Control::greet(int socket, Situation situation) {
    if (socket < 0) return;
    const auto stateNow = [this] {
        if (capture_) return Hello::Busy;
        // This comes first, so that an exit which begins after the check below waits for us.
        exit_watch::renew();
        return isExiting_ || python::isFinalizing() || exit_watch::hasBegun() ? Hello::Exiting : Hello::Free;
    };
    Command start;
    int ring = -1;
    pollfd reply{socket, POLLIN, 0};
    bool isAccepted = protocol::peerIsUsOrRoot(socket);
    if (isAccepted) hello_.state = stateNow();
    isAccepted = isAccepted && protocol::sendMessage(socket, hello_) && hello_.state == Hello::Free &&
                 poll(&reply, 1, kHandshakeMilliseconds) == 1 &&
                 protocol::receiveMessage(socket, start, &ring) && start.verb == Command::Start &&
                 !isExiting_ && openChannel(ring, start.ringWords, start.level != protocol::Level::Memory);
    if (ring >= 0) close(ring);
    if (!isAccepted) {
        close(socket);
        return;
    }
    viewer_.adopt(socket);
    const protocol::Plan& plan = start.plan;
    situation.level = start.level;
    situation.hasWindows = plan.hasWindows;
    situation.hasBudget = plan.hasBudget();
    situation.takesCensuses = plan.takesCensuses;
    situation.censusBytes = start.censusBytes;
    situation.wanted = plan.hasWindows ? plan.sourcesFor(plan.firstStep) : protocol::Sources::All;
    pendingSwitch_ = -1;
    if (plan.hasBudget()) emit(protocol::Budget{plan.budget, plan.stepsAreGiven ? 1U : 0U});
    costs::pauses = 0;
    capture_.emplace(std::move(situation));
    step_clock::start(plan, onStepEdge);
}

void Control::obeyViewer() {
    Command command;
    if (!protocol::receiveMessage(viewer_.get(), command) || command.verb == Command::Stop)
        return detach(Ending::Detach);
    if (command.verb == Command::StopAndFinalize) return detach(Ending::DetachAndFinalize);
    if (command.verb == Command::RecordSteps) return step_clock::recordOnDemand(command.plan.onDemand);
    if (command.verb == Command::LendMemory) return lendMemory(viewer_.get(), command.process);
    if (capture_) capture_->obey(command);
}

void Control::detach(Ending ending) {
    if (!capture_) return;
    step_clock::stop();
    Capture::finish(ending);
    capture_.reset();
    if (viewer_.get() >= 0) emit(protocol::Signal{protocol::Signal::HangsUp});
    closeChannel();
    viewer_.close();
}

void Control::applySwitch() {
    const int wanted = pendingSwitch_.exchange(-1);
    if (wanted >= 0 && capture_) capture_->switchTo(static_cast<protocol::Sources>(wanted));
}

void Control::onStepEdge(protocol::Sources wanted) {
    Control* control = running();
    if (control == nullptr) return;
    const costs::Timed timed(costs::switches);
    std::optional<python::WithoutGil> released; // The worker needs the GIL to describe the job's state.
    if (python::holdsGil()) released.emplace();
    control->pendingSwitch_ = static_cast<int>(wanted);
    // If the control thread stays busy, the job goes on, and that thread makes the switch afterwards.
    if (const std::unique_lock lock(control->mutex_, 2s); lock) control->applySwitch();
}

void Control::onDriverStarting() {
    const std::lock_guard lock(mutex_);
    if (!launcher_.empty()) callLauncher(true);
    if (capture_) capture_->onDriverStarting();
}

bool Control::isRecording() {
    const std::unique_lock lock(mutex_, 5s);
    return lock && capture_;
}

void Control::waitForLauncher() {
    for (int waited = 0; waited < 4000 && (running() == nullptr || !running()->hasCalledLauncher_); ++waited)
        usleep(1000);
}

void Control::onExit() {
    if (isExiting_.exchange(true)) return;
    python_worker::stopForGood(); // The control thread may be waiting for it.
    // The limit is longer than anything that the control thread waits for.
    if (const std::unique_lock lock(mutex_, 4s); lock) detach(Ending::JobExits);
}

} // namespace vramscope::agent
