#include "core/analysis/query/sampling.h"

#include "core/base/bisect.h"

namespace vramscope {
namespace {

std::size_t talliesEndedBy(const Recording& recording, Timestamp time) {
    return recording.tallies.partitionPoint([time](const Tally& tally) { return tally.range.end <= time; });
}

TallySums sumsOfFirst(const Recording& recording, std::size_t count) {
    return count > 0 ? recording.tallySums[count - 1] : TallySums();
}

Duration unsampledBefore(const Recording& recording, Timestamp time) {
    const std::size_t ended = talliesEndedBy(recording, time);
    const Duration begun = ended < recording.tallies.size() ? time - recording.tallies[ended].range.start : 0;
    return sumsOfFirst(recording, ended).time + std::max<Duration>(0, begun);
}

} // namespace

std::int64_t stepsDoneAt(const Recording& recording, Timestamp time) {
    const std::size_t sampled =
        recording.steps().partitionPoint([time](const Step& step) { return step.range.end <= time; });
    return static_cast<std::int64_t>(sampled) + sumsOfFirst(recording, talliesEndedBy(recording, time)).steps;
}

Timestamp timeOfSteps(const Recording& recording, std::int64_t count) {
    const auto isTooEarly = [&](std::size_t time) {
        return stepsDoneAt(recording, static_cast<Timestamp>(time)) < count;
    };
    return static_cast<Timestamp>(
        firstIndexWhereNot(0, static_cast<std::size_t>(recording.range.end), isTooEarly));
}

std::int64_t stepNumber(const Recording& recording, std::size_t index) {
    const std::size_t earlier = talliesEndedBy(recording, recording.steps()[index].range.start);
    return static_cast<std::int64_t>(index) + 1 + sumsOfFirst(recording, earlier).steps;
}

Timestamp lastStepEnd(const Recording& recording) {
    if (recording.isSampled()) return timeOfSteps(recording, stepsDoneAt(recording));
    return recording.steps().empty() ? 0 : recording.steps().back().range.end;
}

Duration unsampledTimeIn(const Recording& recording, TimeRange range) {
    return recording.isSampled()
               ? unsampledBefore(recording, range.end) - unsampledBefore(recording, range.start)
               : 0;
}

bool startsSample(const Recording& recording, std::size_t index) {
    const Column<Step>& steps = recording.steps();
    return unsampledTimeIn(recording,
                           {index > 0 ? steps[index - 1].range.end : 0, steps[index].range.start}) > 0;
}

StepSpan typicalSample(const Recording& recording, TimeRange range) {
    constexpr std::size_t kLatest = 9, kLongEnough = 4, kMostLookedAt = 1000;
    const Column<Step>& steps = recording.steps();
    const std::size_t earliest =
        steps.partitionPoint([range](const Step& step) { return step.range.start < range.start; });
    std::vector<StepSpan> samples;
    std::size_t end = steps.partitionPoint([range](const Step& step) { return step.range.end <= range.end; });
    std::size_t longest = 0, longEnough = 0;
    while (end > earliest && longEnough < kLatest && samples.size() < kMostLookedAt) {
        std::size_t first = end - 1;
        while (first > earliest && !startsSample(recording, first)) --first;
        samples.push_back({first, end});
        longest = std::max(longest, end - first);
        longEnough += end - first >= kLongEnough ? 1 : 0;
        end = first;
    }
    if (samples.empty()) return {};
    std::erase_if(samples, [&](StepSpan sample) { return sample.size() < std::min(longest, kLongEnough); });
    samples.resize(std::min(samples.size(), kLatest));
    for (StepSpan& sample : samples) sample.first += sample.size() > 1 ? 1 : 0;
    const auto middle = samples.begin() + (std::ssize(samples) - 1) / 2;
    std::ranges::nth_element(samples, middle, {}, [&steps](StepSpan sample) {
        return (steps[sample.end - 1].range.end - steps[sample.first].range.start) /
               static_cast<Duration>(sample.size());
    });
    return *middle;
}

TimeRange typicalSampledTime(const Recording& recording, TimeRange range) {
    if (const StepSpan sample = typicalSample(recording, range); sample.size() > 0)
        return {recording.steps()[sample.first].range.start, recording.steps()[sample.end - 1].range.end};
    TimeRange longest{range.start, range.start};
    Timestamp start = range.start;
    for (std::size_t i = talliesEndedBy(recording, range.start); start < range.end; ++i) {
        const TimeRange unsampled =
            i < recording.tallies.size() ? recording.tallies[i].range : TimeRange{kNever, kNever};
        const TimeRange sampled{start, std::clamp(unsampled.start, start, range.end)};
        if (sampled.duration() > longest.duration()) longest = sampled;
        start = unsampled.end;
    }
    return longest;
}

} // namespace vramscope
