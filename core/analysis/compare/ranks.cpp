#include "core/analysis/compare/ranks.h"

#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/operator_totals.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/cpu_waits.h"
#include "core/analysis/time/gpu_time.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

using Figure = std::int64_t RankSummary::*;

/// A peak stands out if it exceeds the median by this share. Ranks that do the same work differ by less,
/// through rounding and buffers.
constexpr std::int64_t kPeakStandsOutByOneIn = 100;
/// A wait matters from this share of a step. Shorter waits are the usual jitter of a collective.
constexpr std::int64_t kWaitMattersFromOneIn = 20;

} // namespace

void RankSummary::add(const RankSummary& other, bool otherHasBetterMemory) {
    paths.insert(paths.end(), other.paths.begin(), other.paths.end());
    for (const Figure figure :
         {&RankSummary::peakAllocated, &RankSummary::peakReserved, &RankSummary::ooms}) {
        if (this->*figure == kUnknown || (otherHasBetterMemory && other.*figure != kUnknown))
            this->*figure = other.*figure;
    }
    if (!operators.empty() || compute != kUnknown) return;
    for (const Figure figure : {&RankSummary::stepTime, &RankSummary::steps, &RankSummary::period,
                                &RankSummary::compute, &RankSummary::communication, &RankSummary::dataWait})
        this->*figure = other.*figure;
    operators = other.operators;
    kernels = other.kernels;
    collectives = other.collectives;
}

RankSummary summariseRank(const Recording& recording) {
    const auto space = mainSpace(recording);
    RankSummary summary{.stepTime = stepPace(recording, space).value_or(kUnknown)};
    if (space) {
        const SpaceMemory& memory = recording.memory.at(*space);
        summary.peakAllocated = recording.deviceInfo(*space).isLowerBound ? kUnknown : memory.peak.allocated;
        summary.peakReserved = memory.peak.reserved;
        summary.ooms = std::ssize(memory.ooms);
    }
    const Column<Step>& steps = recording.steps();
    const auto [first, end] = typicalSteps(recording);
    const TimeRange range =
        first == end ? recording.range : TimeRange{steps[first].range.start, steps[end - 1].range.end};
    const auto count = std::max<std::int64_t>(1, static_cast<std::int64_t>(end - first));
    summary.steps = static_cast<std::int64_t>(end - first);
    // Medians over the steps, so that one stall does not make a straggler.
    const auto usual = [](const std::vector<TimeRange>& ranges, const auto& measure) {
        std::vector<Duration> values(ranges.size());
        std::transform(ranges.begin(), ranges.end(), values.begin(), measure);
        return spreadOf(values).median;
    };
    std::vector<TimeRange> ranges;
    for (std::size_t i = first; i < end; ++i) ranges.push_back(steps[i].range);
    if (ranges.empty()) ranges.push_back(range);
    if (recording.metadata.hasTime) summary.period = usual(ranges, std::mem_fn(&TimeRange::duration));
    if (recording.operatorCount() > 0 && recording.metadata.hasTime) {
        const CpuWaits waits(recording);
        summary.dataWait = usual(ranges, [&](TimeRange step) { return waits.within(WaitKind::Data, step); });
        summary.communication =
            usual(ranges, [&](TimeRange step) { return waits.within(WaitKind::Collective, step); });
    }
    TimeRange gpuRange = range;
    if (const auto gpu = gpuFor(recording, space)) {
        const GpuTime time(recording, *gpu);
        ranges = time.stepWindows();
        ranges.resize(end);
        ranges.erase(ranges.begin(), ranges.begin() + static_cast<std::ptrdiff_t>(first));
        gpuRange = ranges.empty() ? time.span() : TimeRange{ranges[0].start + 1, ranges.back().end};
        if (ranges.empty()) ranges.push_back(gpuRange);
        summary.compute = usual(ranges, [&](TimeRange step) { return time.splitOf(step).compute; });
        summary.communication =
            std::max(summary.communication,
                     usual(ranges, [&](TimeRange step) { return time.splitOf(step).allCommunication(); }));
    }
    for (const OperatorTotals& row : operatorTotals(recording, {range, space})) {
        const OperatorCost cost = knownPartOf(row.cost, recording.metadata);
        const auto perStep = [count](std::int64_t total) { return total < 0 ? kUnknown : total / count; };
        summary.operators[std::string(recording.text(row.name))] = {
            perStep(cost.selfCpu), perStep(cost.selfDevice), perStep(cost.allocated)};
    }
    for (const KernelTotals& row : kernelTotals(recording, gpuRange)) {
        const std::string name = shortKernelName(recording.text(row.name));
        summary.kernels.try_emplace(name, OwnCost{.gpu = 0}).first->second.gpu += row.total / count;
    }
    summary.collectives = collectiveCallsOf(recording, recording.range);
    return summary;
}

const RankSummary* Iteration::worstInMemory() const {
    const auto worst =
        std::max_element(ranks.begin(), ranks.end(), [](const RankSummary& a, const RankSummary& b) {
            return std::tie(a.ooms, a.peakAllocated) < std::tie(b.ooms, b.peakAllocated);
        });
    return worst != ranks.end() && worst->peakAllocated > 0 ? &*worst : nullptr;
}

bool Iteration::standsOutInMemory(const RankSummary& rank) const {
    const std::int64_t usual = medianOf(&RankSummary::peakAllocated);
    return rank.ooms > 0 || rank.peakAllocated > usual + usual / kPeakStandsOutByOneIn;
}

std::optional<Straggler> Iteration::straggler() const {
    const RankSummary* last = nullptr;
    for (const RankSummary& rank : ranks) {
        if (rank.communication > 0 && (last == nullptr || rank.communication < last->communication))
            last = &rank;
    }
    if (last == nullptr) return std::nullopt;
    const auto excessOf = [&](Figure figure) { return last->*figure - medianOf(figure, last); };
    Straggler straggler{last, -excessOf(&RankSummary::communication)};
    if (straggler.wait <= medianOf(&RankSummary::period) / kWaitMattersFromOneIn) return std::nullopt;
    const Duration data = excessOf(&RankSummary::dataWait), compute = excessOf(&RankSummary::compute);
    if (2 * std::max(data, compute) > straggler.wait)
        (data > compute ? straggler.extraDataWait : straggler.extraCompute) = std::max(data, compute);
    straggler.isGuess = last->steps < 2;
    return straggler;
}

std::vector<CollectiveTime> Iteration::collectives() const {
    std::vector<const CollectiveCalls*> calls;
    for (const RankSummary& rank : ranks) calls.push_back(&rank.collectives);
    return collectiveTimesOf(calls);
}

std::int64_t Iteration::medianOf(Figure figure, const RankSummary* except) const {
    std::vector<std::int64_t> values;
    for (const RankSummary& rank : ranks) {
        if (rank.*figure != kUnknown && &rank != except) values.push_back(rank.*figure);
    }
    std::sort(values.begin(), values.end());
    return values.empty() ? kUnknown : values[(values.size() - 1) / 2];
}

std::vector<CostAcrossRanks> costsAcrossRanks(const Iteration& iteration,
                                              decltype(&RankSummary::operators) costs) {
    constexpr std::array kParts{&OwnCost::gpu, &OwnCost::cpu, &OwnCost::allocated};
    std::vector<CostAcrossRanks> rows;
    std::map<std::string_view, std::size_t> places;
    std::int64_t ranks = 0;
    for (const RankSummary& rank : iteration.ranks) {
        ranks += (rank.*costs).empty() ? 0 : 1;
        for (const auto& [name, cost] : (rank.*costs)) {
            const auto [entry, isNew] = places.try_emplace(name, rows.size());
            if (isNew) rows.push_back({name, {0, 0, 0}});
            CostAcrossRanks& row = rows[entry->second];
            if (cost.gpu > 0 ? cost.gpu > row.most.gpu : row.most.gpu <= 0 && cost.cpu > row.most.cpu)
                row.slowestRank = rank.rank;
            for (const auto part : kParts) {
                row.mean.*part += std::max<std::int64_t>(0, cost.*part);
                row.most.*part = std::max(row.most.*part, cost.*part);
            }
        }
    }
    for (CostAcrossRanks& row : rows) {
        for (const auto part : kParts)
            row.mean.*part =
                row.most.*part == kUnknown ? kUnknown : row.mean.*part / std::max<std::int64_t>(1, ranks);
    }
    std::stable_sort(rows.begin(), rows.end(), [](const CostAcrossRanks& a, const CostAcrossRanks& b) {
        return std::tie(a.most.gpu, a.most.cpu) > std::tie(b.most.gpu, b.most.cpu);
    });
    return rows;
}

} // namespace vramscope
