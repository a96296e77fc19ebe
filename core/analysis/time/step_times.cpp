#include "core/analysis/time/step_times.h"

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/spread.h"
#include "core/analysis/query/steps.h"
#include "core/base/median.h"

namespace vramscope {

std::vector<StepTime> stepTimesOf(const Recording& recording, const GpuTime* gpu, const CpuWaits& waits) {
    const std::vector<TimeRange> windows = gpu != nullptr ? gpu->stepWindows() : std::vector<TimeRange>();
    const Duration limit = slowStepLimit(recording).value_or(kNever);
    std::vector<StepTime> times;
    for (const Step& step : recording.steps()) {
        const std::size_t index = times.size();
        times.push_back({step.range,
                         gpu != nullptr ? std::optional(gpu->splitOf(windows[index])) : std::nullopt,
                         waits.within(WaitKind::Data, step.range), isWholeStep(recording, index),
                         step.range.duration() > limit &&
                             step.range.duration() - 2 * pausedIn(recording, step.range) > limit});
    }
    return times;
}

std::optional<Duration> stepPace(const Recording& recording, std::optional<MemorySpace> space) {
    if (!medianStepTime(recording)) return std::nullopt;
    const auto gpu = gpuFor(recording, space);
    const std::vector<TimeRange> windows = gpu ? stepWindowsOf(recording, *gpu) : std::vector<TimeRange>();
    std::vector<Duration> onCpu;
    std::vector<Duration> onGpu;
    for (std::size_t i = 0; i < recording.steps().size(); ++i) {
        if (!isWholeStep(recording, i)) continue;
        onCpu.push_back(recording.steps()[i].range.duration());
        if (gpu) onGpu.push_back(windows[i].duration());
    }
    return std::max(spreadOf(onCpu).median, spreadOf(onGpu).median);
}

std::optional<Duration> slowStepLimit(const Recording& recording) {
    constexpr std::size_t kFewestSteps = 4;    // With fewer, one slow step moves the median.
    constexpr std::size_t kLatestSteps = 1000; // So that a live capture does not slow down.
    // Six median deviations are about four standard deviations, which noise rarely reaches.
    constexpr int kSpreads = 6;
    const Column<Step>& steps = recording.steps();
    const auto median = medianStepTime(recording, kLatestSteps);
    if (!median || steps.size() < kFewestSteps) return std::nullopt;
    std::vector<Duration> deviations;
    for (std::size_t i = steps.size() - std::min(kLatestSteps, steps.size()); i < steps.size(); ++i)
        deviations.push_back(std::abs(steps[i].range.duration() - *median));
    return *median + std::max(*median / 2, kSpreads * upperMedian(std::move(deviations)));
}

} // namespace vramscope
