#include "capture/agent/torch/census.h"

#include <unistd.h>

#include "capture/agent/python/frames.h"
#include "capture/agent/python/heap_walk.h"
#include "capture/agent/python/object_graph.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/step_clock.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/tasks.h"
#include "capture/agent/torch/tensor_graph.h"

namespace vramscope::agent::census {
namespace {

using protocol::CensusReason;
using protocol::Notice;

constexpr std::int64_t kMilliseconds = 1'000'000;
/// How long the job's thread waits for the worker to get the GIL, and then for a census that has begun.
constexpr std::int64_t kWaitForGil = 1000 * kMilliseconds, kWaitForCensus = 8000 * kMilliseconds;
constexpr std::int64_t kLongestReading = 5000 * kMilliseconds;

/// One census is under way at most, and passes through these in order.
enum class Stage { Idle, Claimed, AwaitsStepEnd, Due, Copying, Sending };

struct Taken {
    Taken(const TorchTypes& types, std::size_t bytes)
        : graph(bytes),
          tensors(types, graph.allowance, &graph, [this](const auto& storage) { graph.add(storage); }) {}

    GraphBuffer graph;
    TensorGraph tensors;
    protocol::HeapEnd end{};
    std::uint64_t channel = 0;
};

std::atomic<Stage> stage = Stage::Idle;
std::atomic<CensusReason> reason = CensusReason::Request;
std::atomic<std::int64_t> mostBytes = 0;
std::atomic<bool> isAllowed = false, takesOneAtExit = false, takesOneAtFirstStep = false;
std::atomic<std::int64_t> paidUntil = 0;  // Each census at an OOM moves it on.
std::atomic<std::int64_t> heapBlocks = 0; // That Python has allocated, or 0 until it has been asked.
Taken* taken = nullptr;                   // The sender's, while the stage is Sending.

bool advance(Stage from, Stage to) {
    return stage.compare_exchange_strong(from, to);
}

template <class Condition>
bool waitWhile(std::int64_t limit, const Condition& holds) {
    for (const std::int64_t deadline = protocol::now() + limit; holds(); usleep(250)) {
        if (protocol::now() > deadline) return false;
    }
    return true;
}

void decline(const protocol::PackedNotice& why = {}) {
    if (why) notify(Notice::Census, why);
    emit(protocol::HeapEnd{});
}

void readRestAndSend() {
    std::unique_ptr<Taken> census(std::exchange(taken, nullptr));
    withLog([&census](ThreadLog& log) {
        if (log.channelSerial() != census->channel) return;
        const std::int64_t deadline = protocol::now() + kLongestReading;
        const auto isCalledOff = [] { return !isAllowed; };
        bool hasMore = true;
        while (hasMore && !isCalledOff() && protocol::now() < deadline) hasMore = census->tensors.step();
        if (hasMore || census->graph.allowance.isSpent) census->end.isWhole = 0;
        census->end.bytes = census->graph.send(
            log, [&] { return isCalledOff() || protocol::now() > deadline + kLongestReading; });
        log.write(census->end);
    });
    census.reset();
    stage = Stage::Idle;
}

/// Null if it cannot be taken.
std::unique_ptr<Taken> copyGraph(ThreadLog& log) {
    // What changes soonest is read within the pause: the newest tensors and graphs, and the gradients, which
    // the job is about to clear. These limits keep the pause below the collector's own.
    constexpr std::int64_t kForNewest = 10 * kMilliseconds, kForGradientsOneIn = 4;
    constexpr std::size_t kRoomForNativeOneIn = 3;
    static std::uint32_t serial = 0;
    const std::int64_t start = protocol::now();
    const TorchTypes* types = TorchTypes::find();
    const HeapWalk walk({});
    if (types == nullptr || !ObjectGraph::isSupported() || !walk.knowsLayout()) return nullptr;
    const auto bytes = static_cast<std::size_t>(mostBytes.load());
    auto census = std::make_unique<Taken>(*types, bytes - bytes / kRoomForNativeOneIn);
    ObjectGraph objects(
        census->graph, [types](raw::Address type) { return types->kindOf(type); },
        [&census](raw::Address object, auto kind) { census->tensors.addObject(object, kind); },
        types->savedType);
    const std::int64_t count = objects.copy(walk.heads());
    census->end = {.objects = count, .skipped = objects.skippedContainers(), .serial = ++serial};
    Allowance& allowance = census->graph.allowance;
    census->end.isWhole = allowance.isSpent ? 0 : 1;
    allowance = {allowance.bytes + bytes / kRoomForNativeOneIn};
    census->channel = log.channelSerial();

    census->tensors.pages().forget();
    const std::int64_t middle = protocol::now();
    const std::int64_t late = middle + std::max(kForNewest, (middle - start) / kForGradientsOneIn);
    while (protocol::now() < (census->tensors.hasParametersToRead() ? late : middle + kForNewest) &&
           census->tensors.step()) {
    }
    young_blocks::list();
    log.write(protocol::CensusPoint{protocol::now() - start, serial, reason});
    if (!types->readsGraphs()) notify(Notice::Graphs, {"census_no_graphs"});
    return census;
}

void take() {
    constexpr std::int64_t kLeastBytes = 8 << 20;
    bool isSupported = true;
    withLog([&isSupported](ThreadLog& log) {
        if (mostBytes < kLeastBytes) return;
        taken = copyGraph(log).release();
        isSupported = taken != nullptr;
    });
    stage = Stage::Sending;
    if (taken != nullptr && startThread("vramscope-heap", readRestAndSend)) return;
    delete std::exchange(taken, nullptr);
    decline({isSupported ? NoticeCode("census_no_room") : NoticeCode("census_unsupported")});
    stage = Stage::Idle;
}

/// A thread that has the GIL may not expect to lose it here, so it takes the census itself.
void takeForThisThread() {
    if (python::holdsGil()) {
        if (!python_frames::isEnabled() || python::isFinalizing()) return;
        const python::CollectorPause pause;
        const costs::Timed timed(costs::pauses);
        return takeIfDue(false);
    }
    python_worker::hurry(tasks::kCensus, {});
    if (waitWhile(kWaitForGil, [] { return stage == Stage::Due; }))
        waitWhile(kWaitForCensus, [] { return stage == Stage::Copying; });
}

/// A search for the largest batch can fail many times a second.
bool mayTakeOneAtOom() {
    constexpr std::int64_t kAtOnce = 4, kPeriod = 10'000 * kMilliseconds;
    const std::int64_t now = protocol::now();
    if (paidUntil > now + (kAtOnce - 1) * kPeriod) return false;
    paidUntil = std::max(paidUntil.load(), now) + kPeriod;
    return true;
}

class CensusSource final : public Source {
public:
    void poll(const Situation& situation) override {
        if (!situation.torch) return;
        if (!std::exchange(isOn_, true)) {
            isAllowed = situation.takesCensuses;
            paidUntil = 0;
            if (!knowsRoom_) mostBytes = situation.censusBytes;
            takesOneAtExit = situation.level != protocol::Level::Memory && !situation.hasWindows;
            // Data flow finds the blocks that are held too long, and this census names their variables.
            takesOneAtFirstStep = isAllowed && takesOneAtExit && !situation.hasBudget &&
                                  situation.level == protocol::Level::Full;
        }
        if (unasked_ && situation.isHeartbeat && heapBlocks > 0) admitUnasked();
        // What a census finds is matched with the blocks of the state at attach, so that comes first.
        if (request_ && python_worker::finish({}) && advance(Stage::Idle, Stage::Claimed)) {
            reason = request_->reason;
            deadline_ = protocol::now() + request_->patience;
            request_.reset();
            stage = Stage::AwaitsStepEnd;
        }
        if (protocol::now() >= deadline_ && advance(Stage::AwaitsStepEnd, Stage::Due))
            python_worker::request(tasks::kCensus);
    }

    void obey(const protocol::Command& command, const Situation& situation) override {
        if (command.verb == protocol::Command::TakeCensus || command.verb == protocol::Command::AllowCensus) {
            mostBytes = command.censusBytes;
            knowsRoom_ = true;
        }
        if (command.verb != protocol::Command::TakeCensus) return;
        if (!situation.torch || !isAllowed || !python::isAvailable()) return decline();
        if (!situation.hasBudget || command.reason != CensusReason::Leak) {
            request_ = command;
            unasked_.reset();
            if (std::exchange(wasTooLong_, false)) notify(Notice::Census, {});
            return;
        }
        // The budget may keep it waiting for a minute, which is longer than the host would.
        decline();
        unasked_ = command;
        heapBlocks = 0;
        python_worker::request(tasks::kMeasureHeap);
    }

    void stop(Ending) override {
        advance(Stage::AwaitsStepEnd, Stage::Idle);
        advance(Stage::Due, Stage::Idle);
        constexpr std::int64_t kWaitAtEnd = 2000 * kMilliseconds;
        waitWhile(kWaitAtEnd, [] { return stage == Stage::Sending; });
        isAllowed = false;
        *this = {};
    }

    void afterFork() override {
        taken = nullptr; // Its arrays were not inherited.
        stage = Stage::Idle;
        isAllowed = false;
        *this = {};
    }

private:
    void admitUnasked() {
        // From tests/benchmark/census.py. A census waits for memory, so a faster processor hardly helps.
        constexpr std::int64_t kNanosecondsForEachBlock = 50;
        const auto answer = step_clock::judgePause(heapBlocks * kNanosecondsForEachBlock);
        // What a minute can spare changes with the job, so the request stays.
        const bool isTooLong = answer == step_clock::Affordable::Never;
        if (std::exchange(wasTooLong_, isTooLong) != isTooLong)
            notify(Notice::Census,
                   isTooLong ? protocol::PackedNotice("census_over_budget") : protocol::PackedNotice());
        if (answer != step_clock::Affordable::Now) return;
        if (!request_) request_ = unasked_;
        unasked_.reset();
    }

    bool isOn_ = false, wasTooLong_ = false;
    bool knowsRoom_ = false; // The host has said how much since the start.
    std::optional<protocol::Command> request_;
    std::optional<protocol::Command> unasked_; // By the user. It waits for room in the budget.
    std::int64_t deadline_ = 0;
};

} // namespace

Source& source() {
    static CensusSource instance;
    return instance;
}

void takeIfDue(bool isLastTurn) {
    if (isLastTurn && isAllowed && takesOneAtExit) {
        waitWhile(kWaitForGil, [] { return stage == Stage::Sending; });
        if (advance(Stage::Idle, Stage::Due) || advance(Stage::AwaitsStepEnd, Stage::Due))
            reason = CensusReason::Exit;
    }
    if (advance(Stage::Due, Stage::Copying)) take();
    // The interpreter is about to free all that there is to read.
    if (isLastTurn) waitWhile(kWaitForCensus, [] { return stage == Stage::Sending; });
}

void measureHeap() {
    heapBlocks = std::max<std::int64_t>(
        1, python::Object::imported("sys").attribute("getallocatedblocks").call().integer().value_or(0));
}

bool awaitsStepEnd() {
    return stage.load(std::memory_order_relaxed) == Stage::AwaitsStepEnd ||
           takesOneAtFirstStep.load(std::memory_order_relaxed);
}

void onStepEnd() {
    if (takesOneAtFirstStep.exchange(false) && isAllowed && advance(Stage::Idle, Stage::Claimed)) {
        reason = CensusReason::Request;
        stage = Stage::Due;
        return takeForThisThread();
    }
    if (advance(Stage::AwaitsStepEnd, Stage::Due)) takeForThisThread();
}

void onOutOfMemory() {
    if (!isAllowed || memoryMode == MemoryMode::Off) return;
    if (!python::isAvailable() || !mayTakeOneAtOom()) return decline();
    waitWhile(kWaitForGil, [] { return stage == Stage::Sending; });
    if (!advance(Stage::Idle, Stage::Claimed) && !advance(Stage::AwaitsStepEnd, Stage::Claimed) &&
        !advance(Stage::Due, Stage::Claimed))
        return;
    reason = CensusReason::Oom;
    stage = Stage::Due;
    takeForThisThread();
    // Once the exception has unwound, a census would tell of another moment.
    if (advance(Stage::Due, Stage::Idle)) return decline({"census_no_gil"});
    waitWhile(kWaitForCensus, [] { return stage == Stage::Sending; });
}

} // namespace vramscope::agent::census
