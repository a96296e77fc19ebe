#include "core/analysis/findings/slow_steps.h"

#include "core/analysis/query/steps.h"

namespace vramscope {

std::vector<SlowSteps> SlowSteps::find(const TimeExamination& exam) {
    const Duration usual = medianStepTime(exam.recording).value_or(0);
    const std::vector<StepTime>& steps = exam.steps;
    Duration lost = 0;
    std::int64_t count = 0;
    std::size_t slowest = 0;
    for (std::size_t i = firstTypicalStep(exam.recording); i < steps.size(); ++i) {
        if (!steps[i].isSlow || !steps[i].isWhole) continue;
        lost += steps[i].range.duration() - usual;
        if (count++ == 0 || steps[i].range.duration() > steps[slowest].range.duration()) slowest = i;
    }
    if (!exam.matters(lost)) return {};
    const StepTime& step = steps[slowest];
    const bool isData = 2 * step.dataWait > step.range.duration() - usual;
    return {{exam.costing(lost, {}, step.range), count, usual, slowest,
             isData ? std::optional(step.dataWait) : std::nullopt}};
}

} // namespace vramscope
