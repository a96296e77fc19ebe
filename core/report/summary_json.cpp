#include "core/analysis/flops/utilisation.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/present/tables/call_tables.h"
#include "core/present/tables/memory_tables.h"
#include "core/present/words/labels.h"
#include "core/present/words/notices.h"
#include "core/present/words/utilisation.h"
#include "core/report/bottlenecks_json.h"
#include "core/report/json_values.h"
#include "core/report/summary.h"

namespace vramscope {
namespace {

constexpr int kIndent = 2;

Json textOrNull(const Recording& recording, StringId id) {
    return id ? Json(recording.text(id)) : Json();
}

Json memoryOf(const Recording& recording) {
    Json devices = Json::object();
    for (const auto& [space, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        const DeviceInfo info = recording.deviceInfo(space);
        devices[spaceKey(space)] = {
            {"peak_allocated", ifKnown(memory.peak.allocated, !info.isLowerBound)},
            {"peak_active", ifKnown(memory.peak.active)},
            {"peak_reserved", ifKnown(memory.peak.reserved)},
            {"peak_requested", ifKnown(memory.peak.requested)},
            {"final_allocated", ifKnown(memory.events.back().totals.allocated, !info.isLowerBound)},
            {"ooms", ifKnown(static_cast<std::int64_t>(memory.ooms.size()), info.countsOoms)},
            {"alloc_retries", ifKnown(memory.retries, info.countsRetries)},
            {"capacity", orNull(info.capacity)},
            {"outside_torch", orNull(bytesOutsideTorch(memory, recording.range.end))}};
        if (info.isLowerBound) devices[spaceKey(space)]["peak_allocated_at_least"] = memory.peak.allocated;
    }
    return devices;
}

/// An object of values that are all unknown is null.
template <class Row>
Json withColumns(Json json, const TableColumns<Row>& columns, const Recording& recording, const Row& row) {
    for (const TableColumn<Row>& column : columns) {
        const std::int64_t value = column.value(recording, row);
        const std::size_t slash = column.key.find('/');
        Json& place = json[column.key.substr(0, slash)];
        if (value != kUnknown)
            (slash == std::string_view::npos ? place : place[column.key.substr(slash + 1)]) = value;
    }
    return json;
}

Json operatorsOf(const Recording& recording, bool byInputsToo) {
    Json rows = Json::array();
    bool hasInputs = false;
    for (std::size_t i = 0; i < recording.slices.size() && byInputsToo && !hasInputs; ++i)
        hasInputs = static_cast<bool>(recording.slices[i].inputs);
    if (byInputsToo && !hasInputs) return rows;
    for (const OperatorTotals& row : operatorTotals(recording, {recording.range}, byInputsToo)) {
        rows.push_back(withColumns({{"name", recording.text(row.name)}}, operatorColumns(), recording, row));
        if (byInputsToo) rows.back()["inputs"] = textOrNull(recording, row.inputs);
    }
    return rows;
}

Json kernelOf(const Recording& recording, const KernelTotals& row) {
    Json json = withColumns({{"name", recording.text(row.name)}}, kernelColumns(), recording, row);
    if (row.kind != GpuWorkKind::Kernel) return json;
    const GpuWork& longest = recording.gpuWork[row.longest];
    json["grid"] = longest.grid[0] > 0 ? Json(longest.grid) : Json();
    json["block"] = longest.block[0] > 0 ? Json(longest.block) : Json();
    json["occupancy"] = row.occupancy ? Json(std::round(*row.occupancy * 100) / 10'000) : Json();
    return json;
}

Json utilisationJson(const Recording& recording) {
    const Utilisation use = utilisationOf(recording, recording.range);
    const auto tera = [](std::optional<double> value) { return value ? Json(*value / 1e12) : Json(); };
    return {{"steps", use.steps},
            {"tflop_per_step", tera(use.flops)},
            {"unmasked_tflop_per_step", tera(use.unmaskedFlops)},
            {"tflops", tera(use.flopsPerSecond)},
            {"hfu", orNull(use.hfu)},
            {"mfu", orNull(use.mfu)},
            {"is_lower_bound", use.isLowerBound},
            {"notes", notesOf(recording, use)}};
}

Json modulesOf(const Recording& recording) {
    Json rows = Json::array();
    for (const ModuleTotals& row : moduleTotals(recording, {recording.range})) {
        rows.push_back(withColumns({{"name", textOrNull(recording, row.module.path)},
                                    {"class", textOrNull(recording, row.module.className)},
                                    {"root_class", textOrNull(recording, row.module.rootClassName)},
                                    {"parent", orNull(row.parent)}},
                                   moduleColumns(), recording, row));
    }
    return rows;
}

Json sitesOf(const Recording& recording) {
    Json rows = Json::array();
    for (const auto& [space, memory] : recording.memory) {
        for (const SiteTotals& row : rankedSites(recording, space, recording.range)) {
            const Site* site = locatedSite(row.group);
            const StackNode frame = site != nullptr ? recording.stacks[site->frame] : StackNode();
            rows.push_back(withColumns({{"name", groupLabel(recording, row.group)},
                                        {"device", spaceKey(space)},
                                        {"file", textOrNull(recording, frame.file)},
                                        {"line", ifKnown(frame.line, frame.line > 0)},
                                        {"function", textOrNull(recording, frame.function)}},
                                       siteColumns(), recording, row));
        }
    }
    return rows;
}

Json markersOf(const Recording& recording) {
    Json rows = Json::array();
    const bool hasTime = recording.metadata.hasTime;
    for (const Marker& marker : recording.markers)
        rows.push_back({{"name", recording.text(marker.name)},
                        {"time_ns", ifKnown(marker.time, hasTime)},
                        {"index", ifKnown(marker.time / kTick, !hasTime)}});
    return rows;
}

Json splitOf(const TimeSplit& split) {
    return {{"compute_ns", split.compute},
            {"communication_ns", split.communication},
            {"copy_ns", split.copies},
            {"idle_ns", split.idle},
            {"hidden_communication_ns", split.hidden}};
}

Json gpusOf(const Recording& recording) {
    Json gpus = Json::object();
    for (const MemorySpace space : busyDevices(recording)) {
        const GpuTime time(recording, space);
        const TimeSplit split = time.splitOf(time.span());
        Json& gpu = gpus[space == accelerator(space.kind, space.index) ? std::to_string(space.index)
                                                                       : spaceKey(space)] = {
            {"busy_ns", split.total() - split.idle}};
        gpu.update(splitOf(split));
    }
    return gpus;
}

Json stepsOf(const Recording& recording) {
    Json rows = Json::array();
    if (!recording.metadata.hasTime) return rows;
    std::optional<GpuTime> gpu;
    if (const auto space = gpuFor(recording, mainSpace(recording))) gpu.emplace(recording, *space);
    for (const StepTime& step : stepTimesOf(recording, gpu ? &*gpu : nullptr, CpuWaits(recording))) {
        rows.push_back({{"number", stepNumber(recording, rows.size())},
                        {"start_ns", step.range.start},
                        {"duration_ns", step.range.duration()},
                        {"whole", step.isWhole},
                        {"slow", step.isSlow},
                        {"lengthened_by", step.excuse ? Json(keyOf(*step.excuse)) : Json()},
                        {"data_wait_ns", ifKnown(step.dataWait, recording.metadata.hasOperators)},
                        {"gpu", step.gpu ? splitOf(*step.gpu) : Json()}});
    }
    return rows;
}

Json budgetOf(const Recording& recording) {
    const auto percent = recording.metadata.budgetPercent();
    if (!percent) return {};
    const TallySums sums = recording.isSampled() ? recording.tallySums.back() : TallySums();
    std::int64_t slowSteps = 0;
    for (const Tally& tally : recording.tallies)
        slowSteps += std::clamp<std::int64_t>(tally.slowSteps, 0, INT32_MAX);
    return {{"percent", *percent},
            {"sampled_steps", recording.steps().size()},
            {"sampled_ns", recording.range.duration() - sums.time},
            {"slow_unsampled_steps", slowSteps},
            {"cost_ns", ifKnown(sums.cost, sums.steps > 0)}};
}

Json phasesOf(const Recording& recording) {
    Json totals = Json::object();
    const auto add = [&](const auto& row) {
        Json& total = totals
                          .emplace(keyOf(row.kind),
                                   Json{{"count", 0}, {"total_ns", ifKnown(0, recording.metadata.hasTime)}})
                          .first.value();
        total["count"] = total["count"].get<std::int64_t>() + 1;
        if (recording.metadata.hasTime)
            total["total_ns"] = total["total_ns"].get<Duration>() + row.range.duration();
    };
    for (const Phase& phase : recording.phases) add(phase);
    for (const Stage& stage : recording.stages) add(stage);
    return totals;
}

Json userMetadataOf(const Metadata& metadata) {
    Json values = Json::object();
    for (const auto& [key, text] : metadata.userMetadata) values[key] = parseShallowJson(text);
    return values;
}

Json summaryOf(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    Json kernels = Json::array();
    Json copies = Json::array();
    std::int64_t kernelCalls = 0;
    Duration kernelTime = 0;
    for (const KernelTotals& row : kernelTotals(recording, recording.range)) {
        const bool isKernel = row.kind == GpuWorkKind::Kernel;
        (isKernel ? kernels : copies).push_back(kernelOf(recording, row));
        kernelCalls += isKernel ? row.calls : 0;
        kernelTime += isKernel ? row.total : 0;
    }
    Json summary{{"format", metadata.format},
                 {"source_format", metadata.sourceFormat},
                 {"command", metadata.isImported() ? Json() : Json(metadata.command)},
                 {"pid", orNull(metadata.pid)},
                 {"rank", orNull(metadata.rank)},
                 {"world_size", orNull(metadata.worldSize)},
                 {"versions", metadata.versions},
                 {"alloc_conf", metadata.allocator ? Json(metadata.allocator->text) : Json()},
                 {"private_pools",
                  metadata.source.listsAllPools || !metadata.pools.empty() ? Json(metadata.pools) : Json()},
                 {"duration_ns", ifKnown(recording.range.duration(), metadata.hasTime)},
                 {"steps", ifKnown(stepsDoneAt(recording), (metadata.hasOperators && metadata.hasTime) ||
                                                               stepsDoneAt(recording) > 0)},
                 {"step_ns", orNull(medianStepTime(recording))},
                 {"step_pace_ns", orNull(stepPace(recording, mainSpace(recording)))},
                 {"operator_calls",
                  ifKnown(static_cast<std::int64_t>(recording.operatorCount()), metadata.hasOperators)},
                 {"kernel_calls", ifKnown(kernelCalls, metadata.hasKernels)},
                 {"kernel_ns", ifKnown(kernelTime, metadata.hasKernels)},
                 {"dropped_events", recording.droppedEvents},
                 {"budget", budgetOf(recording)},
                 {"memory", memoryOf(recording)},
                 {"gpus", gpusOf(recording)},
                 {"step_times", stepsOf(recording)},
                 {"phases", phasesOf(recording)},
                 {"utilisation", utilisationJson(recording)},
                 {"kernels", kernels},
                 {"copies", copies},
                 {"operators", operatorsOf(recording, false)},
                 {"operator_shapes", operatorsOf(recording, true)},
                 {"modules", modulesOf(recording)},
                 {"sites", sitesOf(recording)},
                 {"markers", markersOf(recording)},
                 {"warnings", warningsOf(recording)}};
    summary.update(bottlenecksJson(recording));
    if (!metadata.userMetadata.empty()) summary["metadata"] = userMetadataOf(metadata);
    return summary;
}

} // namespace

std::string summaryJson(const Recording& recording) {
    return dumpJson(summaryOf(recording), kIndent) + "\n";
}

std::string runJson(const std::string& path, const Recording& recording) {
    Json run{{"path", path}};
    run.update(summaryOf(recording));
    return dumpJson(run, kIndent);
}

} // namespace vramscope
