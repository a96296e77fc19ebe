#include "core/analysis/query/steps.h"

#include "core/base/median.h"

namespace vramscope {
namespace {

template <class Row>
std::optional<std::size_t> indexAt(const Column<Row>& rows, Timestamp time) {
    const std::size_t index = rows.partitionPoint([time](const Row& row) { return row.range.end < time; });
    return index < rows.size() && rows[index].range.contains(time) ? std::optional(index) : std::nullopt;
}

/// The optimizer is left out because it does more in a job's first step, when it makes its state.
std::size_t operatorsOutsideOptimizer(const Recording& recording, TimeRange step) {
    const auto operatorsIn = [&recording](TimeRange range) {
        return recording.operatorsBefore(range.end) - recording.operatorsBefore(range.start);
    };
    const Column<Phase>& phases = recording.phases;
    std::size_t count = operatorsIn(step);
    std::size_t i =
        phases.partitionPoint([step](const Phase& phase) { return phase.range.start < step.start; });
    for (; i < phases.size() && phases[i].range.end <= step.end; ++i) {
        if (phases[i].kind == PhaseKind::Optimizer) count -= operatorsIn(phases[i].range);
    }
    return count;
}

/// Each tally's steps are taken to have its median.
std::optional<Duration> medianWithTallies(const Recording& recording, std::size_t atMost) {
    std::vector<std::pair<Duration, double>> weighted;
    double total = 0;
    Timestamp since = 0;
    for (std::size_t i = recording.tallies.size(); i-- > 0 && since == 0;) {
        const Tally& tally = recording.tallies[i];
        if (tally.median == kUnknown || tally.steps <= 0) continue;
        total += weighted.emplace_back(tally.median, static_cast<double>(tally.steps)).second;
        if (total >= static_cast<double>(atMost)) since = tally.range.start;
    }
    const Column<Step>& steps = recording.steps();
    const std::size_t first =
        steps.partitionPoint([since](const Step& step) { return step.range.end <= since; });
    for (std::size_t i = std::max(first, steps.size() - std::min(atMost, steps.size())); i < steps.size();
         ++i) {
        if (steps[i].isWhole) total += weighted.emplace_back(steps[i].range.duration(), 1).second;
    }
    std::ranges::sort(weighted);
    double below = 0;
    for (const auto& [duration, weight] : weighted) {
        below += weight;
        if (2 * below > total) return duration;
    }
    return std::nullopt;
}

} // namespace

bool isWholeStep(const Recording& recording, std::size_t index) {
    const Column<Step>& steps = recording.steps();
    if (steps[index].isWhole) return true;
    if (index > 0 || steps.size() == 1) return false;
    // A job that was waiting at attach shows us all of its first step, which then looks like the next.
    const std::size_t operators = operatorsOutsideOptimizer(recording, steps[1].range);
    return operators > 0 && operatorsOutsideOptimizer(recording, steps[0].range) == operators;
}

std::size_t firstTypicalStep(const Recording& recording, Timestamp until) {
    const std::size_t count =
        recording.steps().partitionPoint([until](const Step& step) { return step.range.end <= until; });
    return count > 2 || (count == 2 && !isWholeStep(recording, 0)) ? 1 : 0;
}

StepSpan typicalSteps(const Recording& recording) {
    return recording.isSampled() ? typicalSample(recording, recording.range)
                                 : StepSpan{firstTypicalStep(recording), recording.steps().size()};
}

std::optional<std::size_t> stepAt(const Recording& recording, Timestamp time) {
    return indexAt(recording.steps(), time);
}

std::optional<PhaseKind> phaseAt(const Recording& recording, Timestamp time) {
    const auto index = indexAt(recording.phases, time);
    return index ? std::optional(recording.phases[*index].kind) : std::nullopt;
}

std::optional<Duration> medianStepTime(const Recording& recording, std::size_t atMost) {
    const Column<Step>& steps = recording.steps();
    if (recording.isSampled()) return medianWithTallies(recording, atMost);
    std::vector<Duration> durations;
    for (std::size_t i = steps.size() - std::min(atMost, steps.size()); i < steps.size(); ++i) {
        if (isWholeStep(recording, i)) durations.push_back(steps[i].range.duration());
    }
    if (durations.empty() || !recording.metadata.hasTime) return std::nullopt;
    return upperMedian(std::move(durations));
}

std::optional<TimeRange> firstWholeSteps(const Recording& recording, std::size_t count) {
    const Column<Step>& steps = recording.steps();
    std::size_t run = 0;
    for (std::size_t i = 0; i < steps.size() && count > 0; ++i) {
        run = isWholeStep(recording, i) ? run + 1 : 0;
        if (run == count) return TimeRange{steps[i + 1 - count].range.start, steps[i].range.end};
    }
    return std::nullopt;
}

} // namespace vramscope
