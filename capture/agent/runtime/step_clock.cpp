#include "capture/agent/runtime/step_clock.h"

#include <cmath>
#include <mutex>
#include <utility>

#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/young_blocks.h"
#include "core/torch/optimizer_rounds.h"

namespace vramscope::agent::step_clock {
namespace {

using protocol::Sources;
using protocol::StepEdge;

enum class Mode { Off, Optimizers, Given };

struct Budget {
    explicit Budget(double percent) : sampler(percent / 100, startingMeter()) {}

    /// The pauses of the attach came before this, and count.
    Sampler::Meter startingMeter() {
        Sampler::Meter meter = gauge.read(true);
        meter.pauses = 0;
        return meter;
    }
    void charge() { sampler.charge(gauge.read(sampler.isSampling())); }

    costs::Gauge gauge;
    Sampler sampler;
    bool isTooSmall = false;
};

struct Clock {
    protocol::Plan plan;
    void (*switchTo)(Sources) = nullptr;
    std::int64_t done = 0;
    Sources sources = Sources::None;
    OptimizerRounds optimizers;
    bool isInOptimizer = false; // Whose call began during this capture.
    std::optional<Budget> budget;

    /// Until then, each new optimizer moves the end of the first step.
    bool isSettled() const { return plan.stepsAreGiven || optimizers.isSettled(); }
};

std::atomic<Mode> mode = Mode::Off;
std::mutex* mutex = nullptr; // Never held while waiting for anything.
Clock* clock = nullptr;

/// This runs for every step, so while no sample is due it leaves the accounts to the control thread.
Sampler::Next chooseNext(Budget& budget) {
    ++costs::steps;
    if (budget.sampler.isSampling() || budget.sampler.isOutOfDebt()) budget.charge();
    return budget.sampler.atStepEnd(protocol::now(), young_blocks::hasGrown());
}

void endStep(std::unique_lock<std::mutex>& lock, bool movesLastEnd = false) {
    const protocol::Plan& plan = clock->plan;
    clock->done += movesLastEnd ? 0 : 1;
    const Sources before = clock->sources;
    bool listsBlocks = false;
    if (!clock->budget) {
        clock->sources = std::max(plan.sourcesFor(clock->done), clock->isSettled() ? Sources::None : before);
    } else if (clock->isSettled()) {
        const Sampler::Next next = chooseNext(*clock->budget);
        clock->sources = next == Sampler::Next::Sample ? Sources::All : Sources::None;
        listsBlocks = next == Sampler::Next::ListBlocks;
    }
    if (clock->budget) clock->budget->sampler.atStepBegin(protocol::now());
    StepEdge edge{clock->done,    plan.onDemand,      StepEdge::End,
                  clock->sources, plan.stepsAreGiven, !clock->isSettled()};
    if (clock->budget) edge.cost = clock->budget->sampler.cost();
    const auto switchTo = clock->switchTo;
    lock.unlock();

    emit(edge);
    if (edge.sources != before || listsBlocks) switchTo(edge.sources);
    edge.side = StepEdge::Begin;
    emit(edge);
}

} // namespace

void start(const protocol::Plan& plan, void (*switchTo)(Sources)) {
    static pid_t owner = 0;
    if (std::exchange(owner, getpid()) != getpid()) { // A forked child's mutex may be locked.
        mutex = new std::mutex;
        clock = new Clock;
    }
    if (!plan.countsSteps()) return;
    const std::lock_guard lock(*mutex);
    *clock = {plan, switchTo, plan.firstStep,
              plan.hasBudget() ? Sources::All : plan.sourcesFor(plan.firstStep)};
    if (plan.hasBudget()) clock->budget.emplace(plan.budget);
    emit(StepEdge{clock->done, {}, StepEdge::Begin, clock->sources, plan.stepsAreGiven});
    mode = plan.stepsAreGiven ? Mode::Given : Mode::Optimizers;
}

void stop() {
    mode = Mode::Off;
}

std::optional<Sources> poll() {
    if (mode == Mode::Off) return std::nullopt;
    const std::lock_guard lock(*mutex);
    if (!clock->budget) return std::nullopt;
    Budget& budget = *clock->budget;
    budget.charge();
    const double standing = budget.sampler.account().standingShare();
    constexpr double kClearlyWithin = 0.8; // So that the notice does not come and go.
    const bool isTooSmall = 100 * standing > clock->plan.budget * (budget.isTooSmall ? kClearlyWithin : 1);
    if (std::exchange(budget.isTooSmall, isTooSmall) != isTooSmall)
        notify(protocol::Notice::Budget,
               isTooSmall ? protocol::PackedNotice("budget_too_small", std::llround(1e4 * standing))
                          : protocol::PackedNotice());
    const Sources wanted = budget.sampler.inMidStep() ? Sources::All : Sources::None;
    return std::exchange(clock->sources, wanted) != wanted ? std::optional(wanted) : std::nullopt;
}

Affordable judgePause(std::int64_t pause) {
    if (mode == Mode::Off) return Affordable::Now;
    const std::lock_guard lock(*mutex);
    if (!clock->budget) return Affordable::Now;
    Sampler& sampler = clock->budget->sampler;
    const Affordable answer = pause <= sampler.account().room()    ? Affordable::Now
                              : pause <= sampler.account().spare() ? Affordable::Later
                                                                   : Affordable::Never;
    sampler.saveFor(answer == Affordable::Later ? pause : 0);
    return answer;
}

bool countsOptimizers() {
    return mode == Mode::Optimizers;
}

void onOptimizerBegin(std::uint64_t optimizer, bool jumpsBack) {
    std::unique_lock lock(*mutex);
    if (!countsOptimizers()) return;
    clock->isInOptimizer = true;
    const bool wasSettled = clock->isSettled();
    // The closing optimizer has been replaced, or runs less often than this one.
    if (clock->optimizers.onBegin(optimizer, jumpsBack) && wasSettled) endStep(lock);
}

void onOptimizerEnd() {
    std::unique_lock lock(*mutex);
    if (!countsOptimizers() || !std::exchange(clock->isInOptimizer, false) ||
        protocol::now() < clock->plan.countFrom)
        return;
    const bool hadOpenStep = clock->optimizers.hasOpenStep();
    if (clock->optimizers.onEnd() || !clock->isSettled()) endStep(lock, hadOpenStep && !clock->isSettled());
}

void onGivenStep() {
    if (mode == Mode::Off) return emit(StepEdge{.side = StepEdge::End, .isGiven = 1});
    std::unique_lock lock(*mutex);
    if (mode == Mode::Given) endStep(lock);
}

void recordOnDemand(protocol::Steps steps) {
    if (mode == Mode::Off) return;
    const std::lock_guard lock(*mutex);
    if (clock->plan.onDemand.end > clock->done) return;
    const std::int64_t first = std::max(steps.first, clock->done + 1);
    clock->plan.onDemand = {first, first + steps.end - steps.first};
}

} // namespace vramscope::agent::step_clock
