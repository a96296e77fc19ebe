#include "capture/host/decode/sample_decoder.h"

#include <cmath>

#include "core/analysis/query/sampling.h"
#include "core/analysis/time/step_times.h"
#include "core/base/median.h"
#include "core/ingest/tally_pace.h"

namespace vramscope {

using protocol::Kind;

bool SampleDecoder::skips(const protocol::Record& record, Timestamp now) {
    std::int64_t device = 0;
    switch (record.kind) {
    case Kind::CallBegin:
    case Kind::Launch:
    case Kind::CudaCall:
    case Kind::NvtxRange:
        return !isSampling_;
    case Kind::Usage:
        device = record.as<protocol::Usage>().value_or(protocol::Usage()).device;
        break;
    case Kind::Counters:
        device = record.as<protocol::Counters>().value_or(protocol::Counters()).device;
        break;
    case Kind::HostSample:
        break;
    default:
        return false;
    }
    Timestamp& next = nextSamples_[{record.kind, std::clamp<std::int64_t>(device, 0, INT16_MAX)}];
    // They come about ten times a second by themselves, and that is kept for as long as the tallies keep it.
    const Duration period = tallyPeriodAt(now);
    if (period > tallyPeriodAt(0) && now < next) return true;
    next = now + period;
    return false;
}

bool SampleDecoder::wasSampling(Timestamp time) const {
    return time < unsampledSince_.value_or(kNever) &&
           unsampledTimeIn(builder_.store().current(), {time, time + 1}) == 0;
}

void SampleDecoder::begin(const protocol::Budget& budget) {
    if (!(budget.percent > 0 && budget.percent <= 100)) throw InvalidRow("a budget is impossible");
    hasBudget_ = true;
    kind_ = budget.stepsAreGiven != 0 ? StepKind::Profiler : StepKind::Optimizer;
    builder_.metadata().budgetMillionths = std::llround(budget.percent * kMillionthsInPercent);
    builder_.calls().steps().leaveToCaller(kind_);
}

void SampleDecoder::onSampling(bool isOn, Timestamp now) {
    if (!hasBudget_) throw InvalidRow("a sample has no budget");
    const bool wasOn = std::exchange(isSampling_, isOn);
    if (wasOn && !isOn) {
        endProvisionalStep();
        builder_.calls().suspend(now, isBetweenEdges_);
        builder_.foldMemory(true);
        unsampledSince_ = unsampledSince_.value_or(isBetweenEdges_ ? lastEnd_.time : now);
        isStepSampled_ = false;
    } else if (!wasOn) {
        builder_.settleMemory(now);
        builder_.foldMemory(!isOn);
        hasListed_ = true;
        if (isBetweenEdges_) return;
        writeTally(now, std::exchange(hasListed_, false));
        builder_.calls().steps().restartAt(now, false);
    }
}

void SampleDecoder::onStepEdge(const protocol::StepEdge& edge, Timestamp now) {
    cost_ = std::clamp<Duration>(edge.cost, cost_, Store::kMaxBytes);
    if (edge.isProvisional != 0) {
        if (edge.side == protocol::StepEdge::End) provisional_ = {edge.done, now};
        return;
    }
    if (edge.side == protocol::StepEdge::End) {
        endProvisionalStep();
        isBetweenEdges_ = true;
        return endStep({edge.done, now});
    }
    if (!std::exchange(isBetweenEdges_, false)) return;
    if (std::exchange(hasListed_, false)) {
        writeTally(now, true);
        builder_.calls().steps().restartAt(now, true);
        stepStart_ = now;
    }
    isStepSampled_ = isSampling_;
    advanceTo(now);
}

// Only once an optimizer comes round again is it known which of them ended the first step.
void SampleDecoder::endProvisionalStep() {
    if (const auto end = std::exchange(provisional_, std::nullopt)) endStep(*end);
}

void SampleDecoder::endStep(End end) {
    if (end.done <= lastEnd_.done) return;
    const bool isFirst = std::exchange(lastEnd_, end).done == 0;
    const Timestamp start = std::exchange(stepStart_, end.time);
    builder_.metadata().stepKind = kind_;
    if (isStepSampled_) return builder_.calls().steps().onCallersStep(end.time);
    ++uncounted_;
    if (!isFirst) untallied_.push_back({start, end.time});
    if (!isSampling_) return;
    writeTally(end.time, false);
    builder_.calls().steps().restartAt(end.time, true);
    isStepSampled_ = true;
}

void SampleDecoder::advanceTo(Timestamp now) {
    if (!isSampling_ && !isBetweenEdges_ && now - unsampledSince_.value_or(now) >= tallyPeriodAt(now))
        writeTally(now, false);
}

void SampleDecoder::finish(Timestamp now) {
    endProvisionalStep();
    if (!unsampledSince_) return;
    builder_.settleMemory(now);
    writeTally(now, false);
}

void SampleDecoder::writeTally(Timestamp end, bool listsBlocks) {
    const Column<Tally>& earlier = builder_.store().current().tallies;
    const Timestamp start =
        std::max(unsampledSince_.value_or(end), earlier.empty() ? 0 : earlier.back().range.end);
    Tally tally{.range = {start, std::max(start, end)},
                .steps = std::exchange(uncounted_, 0),
                .cost = cost_ - std::exchange(talliedCost_, cost_),
                .listsBlocks = listsBlocks};
    sumUpSteps(tally);
    unsampledSince_ = isSampling_ ? std::nullopt : std::optional(tally.range.end);
    builder_.writeMemoryTotals(end);
    builder_.store().add(tally);
}

void SampleDecoder::sumUpSteps(Tally& tally) {
    constexpr std::size_t kLatestSteps = 256;
    const std::vector<TimeRange> steps = std::exchange(untallied_, {});
    if (steps.empty()) return;
    std::vector<Duration> times;
    for (const TimeRange step : steps) times.push_back(step.duration());
    const auto longest = std::ranges::max_element(steps, {}, &TimeRange::duration);
    tally.longestEnd = longest->end;
    tally.longest = longest->duration();
    tally.stepsAfterLongest = steps.end() - longest - 1;
    tally.median = upperMedian(times);

    latestSteps_.insert(latestSteps_.end(), times.begin(), times.end());
    const StepNorm norm = stepNormOf(std::vector(latestSteps_.begin(), latestSteps_.end()));
    if (latestSteps_.size() > kLatestSteps)
        latestSteps_.erase(latestSteps_.begin(), latestSteps_.end() - kLatestSteps);
    for (const Duration time : times) {
        tally.stepTime += time;
        if (time <= norm.limit) continue;
        ++tally.slowSteps;
        tally.lost += time - norm.usual;
    }
}

} // namespace vramscope
