#include "core/analysis/time/step_times.h"

#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/spread.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/base/median.h"

namespace vramscope {
namespace {

/// Where each call of a model is a step, another model's call is no slow one: it runs other operators.
void clearOtherModels(const Recording& recording, std::vector<StepTime>& times) {
    if (times.empty() || recording.steps()[0].kind != StepKind::ModuleCall) return;
    std::vector<std::int64_t> counts;
    for (const StepTime& step : times)
        counts.push_back(static_cast<std::int64_t>(recording.operatorsBefore(step.range.end) -
                                                   recording.operatorsBefore(step.range.start)));
    const std::int64_t usual = upperMedian(counts);
    for (std::size_t i = 0; i < times.size(); ++i) times[i].isSlow &= counts[i] == usual;
}

} // namespace

std::optional<StageKind> StepNorm::excuseOf(const Recording& recording, TimeRange step, Duration pace) const {
    // A stage also slows what comes just before and after it, as when a loader starts or a cache has gone
    // cold.
    constexpr Duration kExcusesFromOneIn = 4;
    std::pair<Duration, std::optional<StageKind>> longest{(pace - usual) / kExcusesFromOneIn, std::nullopt};
    const auto consider = [&](StageKind kind) {
        if (const Duration time = timeInStages(recording, kind, step); time > longest.first)
            longest = {time, kind};
    };
    if (pace <= limit) return std::nullopt;
    std::ranges::for_each(kInterruptions, consider);
    consider(isServing(recording) ? StageKind::Prefill : StageKind::Request);
    return longest.second;
}

StepNorm stepNormOf(std::vector<Duration> times) {
    constexpr std::size_t kFewestSteps = 4; // With fewer, one slow step moves the median.
    // Six median deviations are about four standard deviations, which noise rarely reaches.
    constexpr int kSpreads = 6;
    if (times.empty()) return {};
    const Duration median = upperMedian(times);
    if (times.size() < kFewestSteps) return {median};
    for (Duration& time : times) time = std::abs(time - median);
    return {median, median + std::max(median / 2, kSpreads * upperMedian(std::move(times)))};
}

StepNorm stepNormOf(const Recording& recording) {
    constexpr std::size_t kLatestSteps = 1000; // So that a live capture does not slow down.
    const Column<Step>& steps = recording.steps();
    std::vector<Duration> times;
    for (std::size_t i = steps.size() - std::min(kLatestSteps, steps.size()); i < steps.size(); ++i) {
        if (recording.metadata.hasTime && isWholeStep(recording, i))
            times.push_back(steps[i].range.duration());
    }
    return stepNormOf(std::move(times));
}

StepNorm stepNormOf(const std::vector<StepTime>& steps) {
    std::vector<Duration> times;
    for (const StepTime& step : steps) {
        if (step.isWhole) times.push_back(step.pace());
    }
    return stepNormOf(std::move(times));
}

std::vector<StepTime> stepTimesOf(const Recording& recording, const GpuTime* gpu, const CpuWaits& waits) {
    const std::vector<TimeRange> windows = gpu != nullptr ? gpu->stepWindows() : std::vector<TimeRange>();
    std::vector<StepTime> times;
    for (const Step& step : recording.steps()) {
        const std::size_t index = times.size();
        times.push_back({step.range,
                         gpu != nullptr ? std::optional(gpu->splitOf(windows[index])) : std::nullopt,
                         waits.within(WaitKind::Data, step.range), isWholeStep(recording, index)});
    }
    const StepNorm norm = recording.metadata.hasTime ? stepNormOf(times) : StepNorm();
    for (StepTime& step : times) {
        step.excuse = norm.excuseOf(recording, step.range, step.pace());
        step.isSlow = step.pace() > norm.limit && !step.excuse &&
                      step.pace() - 2 * pausedIn(recording, step.range) > norm.limit;
    }
    clearOtherModels(recording, times);
    return times;
}

std::optional<Duration> stepPace(const Recording& recording, std::optional<MemorySpace> space) {
    // Over the many steps of a tally, the CPU cannot stay ahead of the GPU.
    if (const auto median = medianStepTime(recording); !median || recording.isSampled()) return median;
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

} // namespace vramscope
