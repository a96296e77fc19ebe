#include "core/analysis/flops/utilisation.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"
#include "core/base/worker_pool.h"
#include "core/present/tables/tables.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "core/present/words/utilisation.h"
#include "core/report/summary.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

/// More would only add to the memory that they take.
constexpr unsigned kMostSectionsAtOnce = 4;
/// With more, the critical path runs alone, since its memory and the other sections' would add up.
constexpr std::size_t kMostCallsBesidePath = 2'000'000;

std::string memorySection(const Recording& recording) {
    Grid grid{{"Device", "Peak allocated", "Peak active", "Peak reserved", "At the end", "Capacity",
               "Retries", "OOMs"}};
    for (const auto& [space, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        const DeviceInfo info = recording.deviceInfo(space);
        std::vector<std::string>& row = grid.emplace_back(1, spaceLabel(recording, space));
        for (const std::int64_t bytes :
             {memory.peak.allocated, memory.peak.active, memory.peak.reserved,
              memory.events.back().totals.allocated, info.capacity.value_or(kUnknown)}) {
            row.push_back((info.isLowerBound && bytes != kUnknown && bytes != info.capacity ? "≥ " : "") +
                          formatValue(bytes, Unit::Bytes));
        }
        row.push_back(formatValue(info.countsRetries ? memory.retries : kUnknown, Unit::Count));
        row.push_back(formatValue(info.countsOoms ? static_cast<std::int64_t>(memory.ooms.size()) : kUnknown,
                                  Unit::Count));
    }
    return grid.size() > 1 ? layOut(grid) : "";
}

std::string gpuSection(const Recording& recording) {
    Grid grid{{"GPU time", "Compute", "Communication", "Copies", "Idle", "Communication hidden"}};
    for (const MemorySpace space : busyDevices(recording)) {
        const GpuTime time(recording, space);
        const TimeSplit split = time.splitOf(time.span());
        std::vector<std::string>& row = grid.emplace_back(1, spaceLabel(recording, space));
        for (const Duration part : {split.compute, split.communication, split.copies, split.idle})
            row.push_back(formatValue(shareValue(part, split.total()), Unit::Share));
        row.push_back(formatValue(shareValue(split.hidden, split.allCommunication()), Unit::Share));
    }
    return grid.size() > 1 ? layOut(grid) : "";
}

std::string stageSection(const Recording& recording) {
    Grid grid{{"Phase", "Count", "Time", recording.isSampled() ? "Of the samples" : "Share"}};
    for (const Column<Stage>& stages : recording.stagesByKind) {
        if (stages.empty() || !recording.metadata.hasTime) continue;
        const Duration time = timeInStages(recording, stages[0].kind, recording.range);
        grid.push_back({stageLabel(stages[0].kind), formatCount(std::ssize(stages)), formatDuration(time),
                        formatValue(shareValue(time, recording.range.duration() -
                                                         unsampledTimeIn(recording, recording.range)),
                                    Unit::Share)});
    }
    return grid.size() > 1 ? layOut(grid) : "";
}

std::string headSection(const Recording& recording) {
    std::string text = printable(titleOf(recording)) + "\n" +
                       (recording.metadata.hasTime ? formatDuration(recording.range.duration()) : "No times");
    if (!recording.steps().empty() || !recording.metadata.isImported())
        text += ", " + formatCount(stepsDoneAt(recording), "step");
    if (const auto median = medianStepTime(recording)) {
        const Duration pace = stepPace(recording, mainSpace(recording)).value_or(0);
        text += " (median " +
                (pace > *median ? formatDuration(pace) + " on the GPU" : formatDuration(*median)) + ")";
    }
    return text + ", " + formatCount(static_cast<std::int64_t>(recording.eventCount()), "event") + "\n";
}

std::string utilisationSection(const Recording& recording) {
    if (!recording.metadata.hasTime || recording.operatorCount() == 0) return {};
    return "\n" + printable(describe(recording, utilisationOf(recording, recording.range))) + "\n";
}

} // namespace

std::string summaryText(const Recording& recording, std::size_t topRows, bool isInFolder) {
    constexpr std::size_t kRowsOfBottlenecks = 8;
    const auto totals = [&](TableKind kind) {
        return [&, kind] {
            return tableText(
                makeTable(recording, kind, Grouping::ByName, {recording.range}, {.limit = topRows}));
        };
    };
    const auto bottlenecks = [&](TableKind kind) {
        return [&, kind] {
            if (kind == TableKind::Collectives && isInFolder) return std::string();
            const Table table = makeTable(recording, kind, Grouping::ByName, {recording.range},
                                          {.limit = std::min(topRows, kRowsOfBottlenecks)});
            return table.rows.empty()
                       ? ""
                       : tableText(table) + (table.note.empty() ? "" : printable(table.note) + "\n");
        };
    };
    // Each section goes over all the events, so they run side by side. The critical path takes longest.
    WorkerPool pool(std::min(usableCores(), kMostSectionsAtOnce) - 1);
    std::future<std::string> path = pool.run(bottlenecks(TableKind::Path));
    if (recording.slices.size() > kMostCallsBesidePath) path.wait();
    std::array sections{
        pool.run([&] { return headSection(recording) + memorySection(recording); }),
        pool.run([&] { return gpuSection(recording) + stageSection(recording); }),
        pool.run([&] { return utilisationSection(recording); }),
        pool.run(totals(recording.operatorCount() == 0 ? TableKind::Sites : TableKind::Operators)),
        pool.run(totals(TableKind::Kernels)),
        std::move(path),
        pool.run(bottlenecks(TableKind::Python)),
        pool.run(bottlenecks(TableKind::Roofline)),
        pool.run(bottlenecks(TableKind::Collectives)),
        pool.run(bottlenecks(TableKind::Graphs))};
    pool.help();
    std::string text;
    for (std::future<std::string>& section : sections) text += section.get();
    if (!recording.metadata.userMetadata.empty()) text += "\nMetadata\n";
    for (const auto& [key, value] : recording.metadata.userMetadata)
        text += printable(key) + ": " + printable(value) + "\n";
    return text;
}

} // namespace vramscope
