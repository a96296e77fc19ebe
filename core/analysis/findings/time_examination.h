#pragma once

#include "core/analysis/findings/finding.h"
#include "core/analysis/time/step_times.h"

namespace vramscope {

/// Whether a loss is worth a finding.
bool matters(Duration lost, Duration measured);

/// What the findings about time share.
class TimeExamination {
public:
    explicit TimeExamination(const Recording& recording);

    const Recording& recording;
    const CpuWaits waits;
    const std::optional<MemorySpace> device;
    const std::optional<GpuTime> gpu; // That device's.
    const std::vector<StepTime> steps;
    const TimeRange range;          // The time that is judged. Under a budget, that of a typical sample.
    const std::int64_t judgedSteps; // In it, or 0 if it is not made of steps.

    bool matters(Duration lost) const { return vramscope::matters(lost, range.duration()); }
    /// `event` and `example` are the worst case.
    TimeFinding costing(Duration lost, Selection event, TimeRange example) const;
    std::optional<Site> siteOf(StackId stack) const;
};

} // namespace vramscope
