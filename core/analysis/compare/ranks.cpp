#include "core/analysis/compare/ranks.h"

#include "core/analysis/gpu_activity.h"
#include "core/analysis/overview.h"
#include "core/analysis/steps.h"
#include "core/analysis/time/cpu_waits.h"
#include "core/analysis/time/gpu_time.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

using Figure = std::int64_t RankSummary::*;

/// Over the ranks that know it, apart from `except`.
std::int64_t medianOf(const std::vector<RankSummary>& ranks, Figure figure,
                      const RankSummary* except = nullptr) {
    std::vector<std::int64_t> values;
    for (const RankSummary& rank : ranks) {
        if (rank.*figure != kUnknown && &rank != except) values.push_back(rank.*figure);
    }
    std::sort(values.begin(), values.end());
    return values.empty() ? kUnknown : values[(values.size() - 1) / 2];
}

std::string nameOf(const RankSummary& rank) {
    return rank.worker.empty() ? "Rank " + std::to_string(rank.rank) : rank.worker;
}

/// By more than a hundredth, or by running out.
bool standsOutInMemory(const RankSummary& rank, const std::vector<RankSummary>& ranks) {
    const std::int64_t usual = medianOf(ranks, &RankSummary::peakAllocated);
    return rank.ooms > 0 || rank.peakAllocated > usual + usual / 100;
}

Table costsAcrossRanks(const Iteration& iteration, const char* title,
                       decltype(&RankSummary::operators) costs) {
    Table table{title,
                {{"GPU mean", Unit::Time, "Its own GPU time in one step: the mean over the ranks."},
                 {"GPU max", Unit::Time, "The same on the rank where it is highest."},
                 {"CPU mean", Unit::Time, "Its own CPU time in one step: the mean over the ranks."},
                 {"CPU max", Unit::Time, "The same on the rank where it is highest."},
                 {"Bytes mean", Unit::Bytes, "What it allocates in one step: the mean over the ranks."},
                 {"Bytes max", Unit::Bytes, "The same on the rank where it is highest."},
                 {"Max on rank", Unit::Count,
                  "Where its GPU time, or else its CPU time, is highest. A collective is longest where it "
                  "waits most.",
                  false}}};
    std::map<std::string_view, std::size_t> rows;
    std::int64_t ranks = 0;
    for (const RankSummary& rank : iteration.ranks) {
        ranks += (rank.*costs).empty() ? 0 : 1;
        for (const auto& [name, cost] : (rank.*costs)) {
            const auto [entry, isNew] = rows.try_emplace(name, table.rows.size());
            if (isNew) table.add({name, name}, {0, kUnknown, 0, kUnknown, 0, kUnknown});
            auto& values = table.rows[entry->second].values;
            const std::array figures{cost.gpu, cost.cpu, cost.allocated};
            if (cost.gpu > 0 ? cost.gpu > values[1] : values[1] <= 0 && cost.cpu > values[3])
                values[6] = rank.rank;
            for (std::size_t i = 0; i < figures.size(); ++i) {
                values[2 * i] += std::max<std::int64_t>(0, figures[i]);
                values[2 * i + 1] = std::max(values[2 * i + 1], figures[i]);
            }
        }
    }
    for (Table::Row& row : table.rows) {
        for (const std::size_t mean : {0, 2, 4})
            row.values[mean] = row.values[mean + 1] == kUnknown ? kUnknown : row.values[mean] / ranks;
    }
    std::stable_sort(table.rows.begin(), table.rows.end(), [](const Table::Row& a, const Table::Row& b) {
        return std::tie(a.values[1], a.values[3]) > std::tie(b.values[1], b.values[3]);
    });
    table.matchingRows = table.rows.size();
    return table;
}

} // namespace

void RankSummary::add(const RankSummary& other, bool otherHasBetterMemory) {
    paths.insert(paths.end(), other.paths.begin(), other.paths.end());
    for (const Figure figure :
         {&RankSummary::peakAllocated, &RankSummary::peakReserved, &RankSummary::ooms}) {
        if (this->*figure == kUnknown || (otherHasBetterMemory && other.*figure != kUnknown))
            this->*figure = other.*figure;
    }
    if (!operators.empty() || compute != kUnknown) return;
    for (const Figure figure : {&RankSummary::stepTime, &RankSummary::period, &RankSummary::compute,
                                &RankSummary::communication, &RankSummary::dataWait})
        this->*figure = other.*figure;
    operators = other.operators;
    kernels = other.kernels;
}

RankSummary summariseRank(const Recording& recording) {
    const auto device = mainDevice(recording);
    RankSummary summary{.stepTime = stepPace(recording, device).value_or(kUnknown)};
    if (device) {
        const DeviceMemory& memory = recording.memory.at(*device);
        summary.peakAllocated = recording.deviceInfo(*device).isLowerBound ? kUnknown : memory.peak.allocated;
        summary.peakReserved = memory.peak.reserved;
        summary.ooms = std::ssize(memory.ooms);
    }
    const Column<Step>& steps = recording.steps();
    const std::size_t first = steps.size() > 2 ? 1 : 0; // It may be cut short, or be the job's first.
    const TimeRange range =
        steps.empty() ? recording.range : TimeRange{steps[first].range.start, steps.back().range.end};
    const auto count = std::max<std::int64_t>(1, static_cast<std::int64_t>(steps.size() - first));
    // Medians over the steps, so that one stall does not make a straggler.
    const auto usual = [](const std::vector<TimeRange>& ranges, const auto& measure) {
        std::vector<Duration> values(ranges.size());
        std::transform(ranges.begin(), ranges.end(), values.begin(), measure);
        return spreadOf(values).median;
    };
    std::vector<TimeRange> ranges;
    for (std::size_t i = first; i < steps.size(); ++i) ranges.push_back(steps[i].range);
    if (ranges.empty()) ranges.push_back(range);
    if (recording.metadata.hasTime) summary.period = usual(ranges, std::mem_fn(&TimeRange::duration));
    if (recording.operatorCount() > 0 && recording.metadata.hasTime) {
        const CpuWaits waits(recording);
        summary.dataWait = usual(ranges, [&](TimeRange step) { return waits.within(CpuWaits::Data, step); });
        summary.communication =
            usual(ranges, [&](TimeRange step) { return waits.within(CpuWaits::Collective, step); });
    }
    TimeRange gpuRange = range;
    if (const auto gpu = gpuFor(recording, device)) {
        const GpuTime time(recording, *gpu);
        ranges = time.stepWindows();
        ranges.erase(ranges.begin(), ranges.begin() + static_cast<std::ptrdiff_t>(first));
        gpuRange = ranges.empty() ? time.span() : TimeRange{ranges[0].start + 1, ranges.back().end};
        if (ranges.empty()) ranges.push_back(gpuRange);
        summary.compute = usual(ranges, [&](TimeRange step) { return time.splitOf(step).compute; });
        summary.communication =
            std::max(summary.communication,
                     usual(ranges, [&](TimeRange step) { return time.splitOf(step).allCommunication(); }));
    }
    for (const OperatorTotals& row : operatorTotals(recording, {range, device})) {
        const OperatorCost cost = knownPartOf(row.cost, recording.metadata);
        const auto perStep = [count](std::int64_t total) { return total < 0 ? kUnknown : total / count; };
        summary.operators[std::string(recording.text(row.name))] = {
            perStep(cost.selfCpu), perStep(cost.selfDevice), perStep(cost.allocated)};
    }
    for (const KernelTotals& row : kernelTotals(recording, gpuRange)) {
        const std::string name = shortKernelName(recording.text(row.name));
        summary.kernels.try_emplace(name, OwnCost{.gpu = 0}).first->second.gpu += row.total / count;
    }
    return summary;
}

const RankSummary* Iteration::worstInMemory() const {
    const auto worst =
        std::max_element(ranks.begin(), ranks.end(), [](const RankSummary& a, const RankSummary& b) {
            return std::tie(a.ooms, a.peakAllocated) < std::tie(b.ooms, b.peakAllocated);
        });
    return worst != ranks.end() && worst->peakAllocated > 0 ? &*worst : nullptr;
}

const RankSummary* Iteration::straggler() const {
    const RankSummary* last = nullptr;
    for (const RankSummary& rank : ranks) {
        if (rank.communication > 0 && (last == nullptr || rank.communication < last->communication))
            last = &rank;
    }
    if (last == nullptr) return nullptr;
    const Duration wait = medianOf(ranks, &RankSummary::communication, last) - last->communication;
    return wait > medianOf(ranks, &RankSummary::period) / 20 ? last : nullptr;
}

std::vector<std::string> Iteration::verdict() const {
    std::vector<std::string> sentences;
    const RankSummary* worst = worstInMemory();
    if (worst != nullptr && ranks.size() > 1 && !standsOutInMemory(*worst, ranks)) {
        sentences.push_back("No rank's peak stands out: the highest is " + formatBytes(worst->peakAllocated) +
                            ".");
    } else if (worst != nullptr) {
        sentences.push_back(
            nameOf(*worst) +
            (worst->ooms > 0 ? " ran out of memory, with a peak of " : " has the highest peak: ") +
            formatBytes(worst->peakAllocated) +
            (ranks.size() > 1
                 ? ", against a median of " + formatBytes(medianOf(ranks, &RankSummary::peakAllocated)) + "."
                 : "."));
    }
    const RankSummary* late = straggler();
    if (late == nullptr) {
        if (ranks.size() > 1)
            sentences.emplace_back(medianOf(ranks, &RankSummary::communication) > 0
                                       ? "No rank keeps the others waiting."
                                       : "No collectives were recorded, so a straggler cannot be told.");
        return sentences;
    }
    const auto others = [&](Figure figure) { return medianOf(ranks, figure, late); };
    const Duration wait = others(&RankSummary::communication) - late->communication;
    sentences.push_back(nameOf(*late) + " is the straggler: the others spend " + formatDuration(wait) +
                        " longer in collectives" + (late->stepTime != kUnknown ? " each step" : "") +
                        ", waiting for it.");
    const Duration data = late->dataWait - others(&RankSummary::dataWait);
    const Duration compute = late->compute - others(&RankSummary::compute);
    if (2 * std::max(data, compute) > wait)
        sentences.push_back(data > compute ? "It waits " + formatDuration(data) + " longer for data."
                                           : "It computes for " + formatDuration(compute) + " longer.");
    return sentences;
}

Table rankTable(const Iteration& iteration) {
    Table table{"Rank",
                {{"Peak", Unit::Bytes, "The most that tensors held."},
                 {"Reserved", Unit::Bytes, "The most that PyTorch had taken from the device."},
                 {"OOMs", Unit::Count, "How often memory ran out.", false},
                 {"Step", Unit::Time, "The median time of a whole step, on the GPU if that is longer."},
                 {"Compute", Unit::Time, "The GPU's time in compute kernels, for one step."},
                 {"Collectives", Unit::Time,
                  "The time in collectives, for one step. It includes waiting for other ranks."},
                 {"Data", Unit::Time, "The CPU's time in a DataLoader, for one step."}}};
    const RankSummary* late = iteration.straggler();
    const RankSummary* worst = iteration.ranks.size() > 1 ? iteration.worstInMemory() : nullptr;
    for (const RankSummary& rank : iteration.ranks) {
        table.add({rank.name() + (&rank == late ? " · straggler" : "") +
                       (&rank == worst && standsOutInMemory(rank, iteration.ranks) ? " · most memory" : ""),
                   joined(rank.paths, "\n")},
                  {rank.peakAllocated, rank.peakReserved, rank.ooms, rank.stepTime, rank.compute,
                   rank.communication, rank.dataWait});
    }
    table.matchingRows = table.rows.size();
    return table;
}

Table operatorsAcrossRanks(const Iteration& iteration) {
    return costsAcrossRanks(iteration, "Operator", &RankSummary::operators);
}

Table kernelsAcrossRanks(const Iteration& iteration) {
    return costsAcrossRanks(iteration, "Kernel", &RankSummary::kernels);
}

} // namespace vramscope
