#include <utility>

#include "capture/agent/cuda/library_memory.h"
#include "capture/agent/python/api.h"
#include "capture/agent/python/check.h"
#include "capture/agent/python/places.h"
#include "capture/agent/python/thread_names.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/census.h"
#include "capture/agent/torch/collective_log.h"
#include "capture/agent/torch/cpu_memory_hooks.h"
#include "capture/agent/torch/cuda_baseline.h"
#include "capture/agent/torch/heap_scan.h"
#include "capture/agent/torch/interludes.h"
#include "capture/agent/torch/line_origins.h"
#include "capture/agent/torch/module_names.h"
#include "capture/agent/torch/operator_hooks.h"
#include "capture/agent/torch/optimizer_identity.h"
#include "capture/agent/torch/sources.h"
#include "capture/agent/torch/tasks.h"
#include "capture/agent/torch/torch_types.h"

namespace vramscope::agent {
namespace {

using namespace std::chrono_literals;
using namespace tasks;
using protocol::Command;
using python::Object;
using python_worker::Tasks;
using Clock = std::chrono::steady_clock;

constexpr auto kLongestWaitAtAttach = 1500ms;
constexpr auto kLongestWaitAtStep = 2000ms;
constexpr auto kLongestWaitAtDetach = 1700ms;
constexpr auto kLongestWaitForLog = 500ms;

std::atomic<bool> hasSentRank = false;
std::atomic<bool> owesBaselines = false;

void sendVersionAndRank() {
    const std::string version = Object::imported("torch.version").attribute("__version__").text();
    if (!version.empty()) emit(protocol::Fact{protocol::Fact::TorchVersion}, version);
    const Object distributed = Object::imported("torch.distributed");
    if (!distributed.attribute("is_initialized").call().isTrue()) return;
    const auto rank = distributed.attribute("get_rank").call().integer();
    const auto worldSize = distributed.attribute("get_world_size").call().integer();
    if (!rank || !worldSize) return;
    emit(protocol::Rank{*rank, *worldSize});
    hasSentRank = true;
}

Tasks perform(Tasks wanted, Turn& turn) {
    if ((wanted & python_worker::kLastTurn) != 0)
        wanted |= kVersions | kCudaSettings | kLineOrigins |
                  (module_names::walkDueAt() ? kWalkHeap | kNameModules : 0U);
    if ((wanted & kCheckFrames) != 0) python_check::enableFrames();
    if ((wanted & (kPinnedTotals | kCudaBaseline | kCensus | kCudaSettings | kCheckFrames)) != 0 &&
        memoryMode != MemoryMode::Off)
        cuda_baseline::sendPinnedTotals();
    if ((wanted & (kCensus | python_worker::kLastTurn)) != 0)
        census::takeIfDue((wanted & python_worker::kLastTurn) != 0);
    if ((wanted & kCompareOptimizers) != 0) compareOptimizers();
    if ((wanted & kWatchCollector) != 0) interludes::watchCollector();
    if ((wanted & (kLeaveCollector | python_worker::kLastTurn)) != 0) interludes::leaveCollector();
    if ((wanted & kLineOrigins) != 0) line_origins::send(turn);
    if ((wanted & kVersions) != 0) sendVersionAndRank();
    if ((wanted & kMeasureHeap) != 0) census::measureHeap();
    if ((wanted & kThreadNames) != 0) sendThreadNames();
    if ((wanted & python_worker::kLastTurn) != 0 && hasSentRank && memoryMode != MemoryMode::Off) {
        collective_log::send();
        collective_log::finish(kLongestWaitForLog);
    }
    if ((wanted & kCudaBaseline) != 0) cuda_baseline::sendBlocks(turn);
    if ((wanted & (kCudaBaseline | kCudaCounters)) != 0) cuda_baseline::sendRetryCounts(turn);
    if ((wanted & (kCudaCounters | kCudaSettings)) != 0)
        cuda_baseline::sendSettings(turn, (wanted & kCudaSettings) != 0);
    const Tasks rest = heap_scan::scan(wanted, turn, sendVersionAndRank);
    if ((wanted & (kCudaBaseline | kCpuBaseline)) != 0) owesBaselines = (rest & kCpuBaseline) != 0;
    return rest;
}

class StateSource final : public Source {
public:
    void poll(const Situation& situation) override {
        if (!situation.torch) return;
        if (!std::exchange(isOn_, true)) begin(situation);
        if (const auto due = module_names::walkDueAt(); due && protocol::now() > *due) walkForNames();
        if (situation.isHeartbeat && library_memory::torchsPinnedHasChanged.exchange(false))
            python_worker::request(kPinnedTotals);
        if (situation.isHeartbeat && Places::hasSeenGeneratedFile.exchange(false))
            python_worker::request(kLineOrigins);
        if (situation.isHeartbeat && !watchesSaves_ && watchesCollector_)
            watchesSaves_ = interludes::watchSaves();
        // By its first step a launched job has made what lasts, which a window's brief walk may not reach.
        if (isLaunched_ && !situation.followsMemory() && operator_hooks::jobHasStepped() &&
            !std::exchange(hasWalkedAhead_, true))
            python_worker::request(kWalkHeap);
        // A worker that is killed, as vLLM's are, has no last turn in which to tell its rank.
        if (hasSentRank || Clock::now() < nextRankQuestion_) return;
        python_worker::request(kVersions);
        // Each question takes the GIL, and most jobs never get a rank, so the pauses grow.
        constexpr auto kLongestRankPause = 30s;
        rankPause_ = std::min<Clock::duration>(2 * rankPause_, kLongestRankPause);
        nextRankQuestion_ = Clock::now() + rankPause_;
    }

    void start(const Situation& situation) override {
        if (!isOn_ || situation.hasBudget) return;
        python_worker::hurry(kCheckFrames | kVersions | oweBaselines(), kLongestWaitAtStep);
        python_worker::request(names(situation));
    }

    /// If the heap was too large for a window's brief walk, the next window goes by a whole one made before
    /// it.
    void pause(const Situation& situation) override {
        if (situation.hasBudget || Clock::now() < nextWalk_ || !heap_scan::wasCutShort()) return;
        constexpr auto kBetweenWholeWalks = 30s; // A walk is long, and windows may be frequent.
        nextWalk_ = Clock::now() + kBetweenWholeWalks;
        python_worker::request(kWalkHeap);
    }

    void obey(const Command& command, const Situation& situation) override {
        if (command.verb == Command::Identify) python_worker::request(kVersions);
        if (command.verb == Command::SendBaselines && situation.followsMemory())
            python_worker::request(oweBaselines());
        if (command.verb == Command::NameThreads) python_worker::request(kThreadNames);
        if (command.verb == Command::SendCollectives) collective_log::send();
        if (command.verb != Command::NameModules) return;
        module_names::askAbout(command.modules);
        // The job may not live through a slow walk in its first step.
        const Tasks first =
            std::exchange(isStarting_, false) ? python_worker::kHurry | kWalkHeap | kNameModules : 0U;
        python_worker::request(kCheckFrames | kVersions | kNameNewcomers | first);
    }

    void stop(Ending ending) override {
        if (ending == Ending::JobExits) {
            collective_log::finish(kLongestWaitForLog);
            return python_worker::stopForGood();
        }
        if (isOn_ && isLaunched_) python_worker::request(kCudaSettings);
        if (watchesCollector_)
            python_worker::request(kLeaveCollector | (Places::hasSeenGeneratedFile ? kLineOrigins : 0U));
        bool isDone = python_worker::finish(kLongestWaitAtDetach);
        if (isDone && module_names::walkDueAt()) {
            walkForNames();
            isDone = python_worker::finish(kLongestWaitAtDetach);
        }
        // A later walk only looks for modules, so what was said of the older tensors still holds.
        if (!isDone && owesBaselines) notify(protocol::Notice::Heap, {"heap_unread"});
        if (!isDone && !owesBaselines) notify(protocol::Notice::Names, {"names_unread"});
        python_worker::cancel();
        *this = {};
    }

    void afterFork() override {
        python_worker::abandon();
        collective_log::abandon();
        *this = {};
    }

private:
    /// Gives the tasks that send the blocks from before the capture.
    static Tasks oweBaselines() {
        owesBaselines = true;
        return kCudaBaseline | kWalkHeap | (cpu_memory_hooks::areInstalled() ? kCpuBaseline : 0U);
    }
    static Tasks names(const Situation& situation) {
        return situation.level != protocol::Level::Memory ? kNameModules : 0U;
    }

    static void walkForNames() {
        module_names::postponeWalk();
        python_worker::request(kWalkHeap | kNameModules);
    }

    void begin(const Situation& situation) {
        isStarting_ = isLaunched_ = situation.isFromStart;
        hasSentRank = false;
        nextRankQuestion_ = Clock::now() + rankPause_;
        module_names::postponeWalk();
        if (situation.torch) TorchTypes::prepare(*situation.torch);
        if (!python_worker::start(perform)) return python_check::reportUnusable();
        if (situation.jobWaits) python_worker::hurry(kCheckFrames | kVersions, kLongestWaitAtStep);
        line_origins::forget();
        watchesCollector_ = situation.level != protocol::Level::Memory;
        if (watchesCollector_) python_worker::request(kWatchCollector);
        watchesSaves_ = watchesCollector_ && interludes::watchSaves();
        const bool describes = !situation.isFromStart && !situation.isPaused();
        python_worker::request(kCheckFrames | kVersions |
                               (describes ? oweBaselines() | names(situation) : 0U));
        if (situation.isFromStart) return;
        if (!situation.jobWaits) python_worker::finish(kLongestWaitAtAttach);
        if (!describes) python_worker::request(kWalkHeap);
    }

    bool isOn_ = false;
    bool watchesCollector_ = false, watchesSaves_ = false;
    bool isLaunched_ = false, hasWalkedAhead_ = false;
    bool isStarting_ = false; // It was launched, and its modules have not been named yet.
    Clock::time_point nextRankQuestion_, nextWalk_;
    Clock::duration rankPause_ = 250ms;
};

} // namespace

Source& stateSource() {
    static StateSource source;
    return source;
}

} // namespace vramscope::agent
