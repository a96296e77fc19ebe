#include "core/analysis/findings/time_examination.h"

#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/steps.h"

namespace vramscope {

TimeExamination::TimeExamination(const Recording& recording)
    : recording(recording),
      waits(recording),
      device(gpuFor(recording, mainSpace(recording))),
      gpu(device ? std::optional<GpuTime>(std::in_place, recording, *device) : std::nullopt),
      steps(stepTimesOf(recording, gpu ? &*gpu : nullptr, waits)),
      range(recording.isSampled() ? (gpu ? gpu->span() : typicalSampledTime(recording, recording.range))
            : firstTypicalStep(recording) > 0 ? TimeRange{steps[1].range.start, steps.back().range.end}
            : gpu                             ? gpu->span()
                                              : recording.range),
      judgedSteps(recording.isSampled()
                      ? static_cast<std::int64_t>(typicalSample(recording, recording.range).size())
                  : firstTypicalStep(recording) > 0 ? std::ssize(steps) - 1
                                                    : 0) {}

bool matters(Duration lost, Duration measured) {
    // Every job loses a few per cent to each cause, and mending those would not be noticed.
    constexpr int kMattersFromOneIn = 10;
    return lost > measured / kMattersFromOneIn && lost > 0;
}

TimeFinding TimeExamination::costing(Duration lost, Selection event, TimeRange example) const {
    TimeFinding finding{
        {.space = device.value_or(kCpu), .time = example.start, .event = event, .range = example},
        lost,
        range.duration(),
        judgedSteps};
    if (const auto* slice = std::get_if<SliceId>(&event))
        finding.site = siteOf(recording.slices[*slice].stack);
    return finding;
}

std::optional<Site> TimeExamination::siteOf(StackId stack) const {
    if (!stack) return std::nullopt;
    SiteFinder sites(recording, true);
    return sites[sites.indexOf({.stack = stack})];
}

} // namespace vramscope
