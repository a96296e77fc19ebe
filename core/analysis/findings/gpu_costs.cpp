#include "core/analysis/findings/gpu_costs.h"

#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/time/graph_operators.h"

namespace vramscope {

std::vector<PageableCopies> PageableCopies::find(const TimeExamination& exam) {
    // Loading a model copies its weights this way, once.
    if (!exam.gpu || exam.steps.size() < 2) return {};
    const Recording& recording = exam.recording;
    std::int64_t count = 0, bytes = 0;
    std::vector<TimeRange> times;
    GpuWorkId longest;
    forEachGpuWorkRunningIn(recording, exam.range, [&](GpuWorkId id, const GpuWork& work) {
        if (!work.isPageable || recording.tracks[work.track].space != exam.device) return;
        ++count;
        bytes = std::min(bytes + std::max<std::int64_t>(0, work.bytes), INT64_MAX / 2);
        times.push_back({work.start, work.end});
        if (!longest || work.end - work.start > extentOf(recording.gpuWork[longest]).duration()) longest = id;
    });
    const Duration lost = Intervals(std::move(times)).within(exam.range);
    if (!exam.matters(lost)) return {};
    PageableCopies found{exam.costing(lost, longest, extentOf(recording.gpuWork[longest])), count, bytes};
    found.site = exam.siteOf(recording.gpuWork[longest].stack);
    return {found};
}

std::vector<Throttling> Throttling::find(const TimeExamination& exam) {
    constexpr std::int64_t kFewestSamples = 2;
    if (!exam.gpu || !exam.device) return {};
    const Column<DeviceCounters>& samples = exam.recording.rows<DeviceCounters>(*exam.device);
    Throttling found;
    std::int64_t count = 0, clocks = 0;
    double lost = 0;
    std::optional<TimeRange> span;
    for (std::size_t i = 1; i < samples.size(); ++i) {
        const DeviceCounters& sample = samples[i];
        const TimeRange time{std::max(samples[i - 1].time, exam.range.start),
                             std::min(sample.time, exam.range.end)};
        if (time.duration() <= 0 || sample.throttles <= 0 || sample.clock <= 0 ||
            sample.topClock <= sample.clock)
            continue;
        // As if compute took as much longer as the clock is slower, which kernels bound by memory do not.
        lost += static_cast<double>(exam.gpu->splitOf(time).compute) *
                (1 - static_cast<double>(sample.clock) / static_cast<double>(sample.topClock));
        found.throttles |= sample.throttles;
        found.topClock = sample.topClock;
        clocks += std::min<std::int64_t>(sample.clock, INT32_MAX);
        ++count;
        span = time.united(span.value_or(time));
    }
    if (!span || count < kFewestSamples || !exam.matters(static_cast<Duration>(lost))) return {};
    return {{exam.costing(static_cast<Duration>(lost), {}, *span), found.throttles, clocks / count,
             found.topClock}};
}

std::vector<CostlyGraphOperator> CostlyGraphOperator::find(const TimeExamination& exam) {
    for (const GraphOperator& row : graphOperatorsOf(exam.recording, exam.range)) {
        if (!row.name || !exam.matters(row.time)) continue;
        CostlyGraphOperator found{exam.costing(std::min(row.time, exam.range.duration()), row.longest,
                                               extentOf(exam.recording.gpuWork[row.longest])),
                                  row.name};
        found.site = row.site;
        return {found};
    }
    return {};
}

} // namespace vramscope
