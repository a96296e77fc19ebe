#include "capture/agent/runtime/costs.h"

#include <cmath>

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/young_blocks.h"

namespace vramscope::agent::costs {
namespace {

// Nanoseconds on the reference processor, a Zen 3, from tests/benchmark/overhead.py. In a job, our code and
// data are mostly out of the nearest caches, so these are well above what a loop would show.
constexpr double kChangeInALoop = 9.5;
constexpr double kQueuedChange = 10, kTakenChange = 30, kHookCall = 130, kLentCallback = 2000, kStep = 15000;
/// CUPTI's own work for a call of CUDA. It is a guess, which the sampler corrects by the clock.
constexpr double kCudaCall = 3000;

} // namespace

Gauge::Gauge()
    : slowness_(young_blocks::timeOneChange() / kChangeInALoop),
      hookCalls_(static_cast<std::int64_t>(countHookCalls())) {}

Sampler::Meter Gauge::read(bool isSampling) {
    const auto price = [this](std::int64_t count, double each) {
        return std::llround(static_cast<double>(count) * each * slowness_);
    };
    const auto calls = static_cast<std::int64_t>(countHookCalls());
    if (isSampling) eventsOfSamples_ += calls - hookCalls_;
    hookCalls_ = calls;
    const young_blocks::Counts young = young_blocks::counts();
    return {.now = protocol::now(),
            .busy = protocol::now(CLOCK_PROCESS_CPUTIME_ID),
            .standing = price(young.queued, kQueuedChange) + price(young.taken, kTakenChange) +
                        price(lentCallbacks, kLentCallback) + price(steps, kStep),
            .hooks = price(calls + young.listed, kHookCall) + price(cudaCalls, kCudaCall),
            .switches = switches,
            .pauses = pauses,
            .events = eventsOfSamples_ + 2 * young.listed}; // Most blocks that are listed are freed, too.
}

} // namespace vramscope::agent::costs
