#include "capture/host/session/receiver.h"

#include <unistd.h>

#include "capture/host/session/step_limit.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/steps.h"
#include "core/ingest/tally_pace.h"

namespace vramscope {
namespace {

bool takesCensusesUnasked(const CaptureOptions& options) {
    return options.takesCensuses && options.level != CaptureLevel::Memory;
}

} // namespace

Receiver::Receiver(Peer peer, const CaptureOptions& options)
    : feed_(std::move(peer), options.level,
            {.stepsAreGiven = options.stepsAreGiven,
             .takesCensuses = options.takesCensuses,
             .budget = options.budget},
            [this](const protocol::Record& record) {
                decoder_.decode(record);
                if (kernelStopper_) kernelStopper_->observe(record);
                for (const std::uint64_t module : decoder_.takeUnnamedModules()) feed_.askForName(module);
            }),
      takesLastCensus_(takesCensusesUnasked(options) && options.takesLastCensus),
      // Steps that were asked for by number are there to be timed, and their census follows them at once.
      watchesForLeaks_(takesCensusesUnasked(options) && !options.steps && options.watchesForLeaks) {
    builder_.metadata() = feed_.metadata();
    if (options.budget > 0) kernelStopper_.emplace();
}

bool Receiver::pump(int waitMilliseconds) {
    if (watchesForLeaks_ && leakWatch_.suspectsOne(store()) && !feed_.awaitsCensus())
        askForCensus(CensusReason::Leak);
    if (kernelStopper_ && kernelStopper_->isDue()) feed_.send({protocol::Command::StopKernels});
    return feed_.pump(waitMilliseconds);
}

// It waits for a step's end only where one is likely to come soon.
void Receiver::askForCensus(CensusReason reason) {
    constexpr Duration kLongestWait = 1500 * kMillisecond, kLeastWait = 100 * kMillisecond;
    constexpr std::size_t kRecentSteps = 9;
    // One step can take many times the usual. In its midst, what backward is working on has no owner.
    constexpr int kStepsUntilLate = 10;
    const Recording& recording = store().current();
    const bool hasStepped = !recording.stepsOf(StepKind::Optimizer).empty() ||
                            (recording.isSampled() && recording.tallySums.back().steps > 0);
    Duration patience =
        decoder_.jobHasOptimizer() && recording.range.end < kLongestWait ? kLongestWait / 3 : 0;
    if (const auto stepTime = hasStepped ? medianStepTime(recording, kRecentSteps) : std::nullopt) {
        const Duration untilLate = lastStepEnd(recording) +
                                   (recording.isSampled() ? tallyPeriodAt(recording.range.end) : 0) +
                                   kStepsUntilLate * *stepTime + kLeastWait - recording.range.end;
        patience = std::clamp<Duration>(untilLate, 0, kLongestWait);
    }
    // A job that has started this recorder is waiting for it to end, and takes no step meanwhile.
    if (reason == CensusReason::Detach && recording.metadata.pid == getppid()) patience = 0;
    feed_.askForCensus(static_cast<protocol::CensusReason>(reason), patience);
}

void Receiver::finish() {
    if (std::exchange(finished_, true)) return;
    if (store().metadata().hasOperators) feed_.askForCollectives();
    if (takesLastCensus_ && hasStarted()) {
        feed_.waitForAgentsCensus();
        if (!feed_.censusIsOverdue()) askForCensus(CensusReason::Detach);
    }
    feed_.waitForAgentsCensus();
    while (feed_.awaitsCollectives() && feed_.pump(2)) {
    }
    feed_.finish();
    decoder_.finish();
}

bool Receiver::holdsSteps(std::size_t count) {
    return holdsSettledSteps(store().current(), count, decoder_.jobHasOptimizer());
}

} // namespace vramscope
