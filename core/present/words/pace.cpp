#include "core/present/words/pace.h"

#include "core/analysis/query/overview.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"

namespace vramscope {

std::string describePace(const Recording& recording) {
    if (const auto usual = medianRequestTime(recording))
        return formatCount(std::ssize(recording.stagesOf(StageKind::Request)), "request") + " of " +
               formatDuration(*usual);
    const auto pace =
        recording.hasTooMuchGpuWork() ? medianStepTime(recording) : stepPace(recording, mainSpace(recording));
    return pace ? formatCount(stepsDoneAt(recording), "step") + " of " + formatDuration(*pace) : "";
}

} // namespace vramscope
