#include "capture/host/session/step_limit.h"

#include "capture/host/session/kernel_delay.h"
#include "core/analysis/query/steps.h"

namespace vramscope {

bool holdsSettledSteps(const Recording& recording, std::size_t count, bool jobHasOptimizer) {
    const auto range = firstWholeSteps(recording, count);
    if (!range) return false;
    const Duration waited = recording.range.end - range->end;
    const std::size_t further = recording.steps().size() - count;

    // Module calls and backward passes only count as steps while no optimizer has shown up.
    constexpr std::size_t kMoreThanAnyAccumulation = 1024;
    constexpr std::size_t kMoreThanModelAndLosses = 8;
    // A job that has run no operator for this long may give no further steps to wait for.
    constexpr Duration kIdleAfter = 2 * kSecond;
    const StepKind kind = recording.steps()[0].kind;
    if (kind == StepKind::Backward || kind == StepKind::ModuleCall) {
        const bool isIdle =
            !recording.slices.empty() && recording.range.end - recording.slices.back().start > kIdleAfter;
        const std::size_t needed = jobHasOptimizer ? kMoreThanAnyAccumulation : kMoreThanModelAndLosses;
        if (further < needed && (jobHasOptimizer || !isIdle)) return false;
    }

    const bool gpuHasPassed = !recording.gpuWork.empty() && recording.gpuWork.back().launched > range->end;
    return !recording.metadata.hasKernels || waited > waitForLateKernels(gpuHasPassed);
}

} // namespace vramscope
