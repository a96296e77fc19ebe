#include "core/analysis/flops/utilisation.h"
#include "core/analysis/gpu_activity.h"
#include "core/analysis/module_totals.h"
#include "core/analysis/overview.h"
#include "core/analysis/sites.h"
#include "core/analysis/steps.h"
#include "core/analysis/time/step_times.h"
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
    for (const auto& [device, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        const DeviceInfo info = recording.deviceInfo(device);
        // Active bytes can be unknown for a while, but are never below allocated.
        const std::int64_t peakActive = std::max(memory.peak.active, memory.peak.allocated);
        devices[deviceLabel(device)] = {
            {"peak_allocated", ifKnown(memory.peak.allocated, !info.isLowerBound)},
            {"peak_active", ifKnown(peakActive, memory.peak.active != kUnknown)},
            {"peak_reserved", ifKnown(memory.peak.reserved)},
            {"peak_requested", ifKnown(memory.peak.requested)},
            {"final_allocated", ifKnown(memory.events.back().totals.allocated, !info.isLowerBound)},
            {"ooms", ifKnown(static_cast<std::int64_t>(memory.ooms.size()), info.countsOoms)},
            {"alloc_retries", ifKnown(memory.retries, info.countsRetries)},
            {"capacity", orNull(info.capacity)},
            {"outside_torch", orNull(bytesOutsideTorch(memory, recording.range.end))}};
        if (info.isLowerBound)
            devices[deviceLabel(device)]["peak_allocated_at_least"] = memory.peak.allocated;
    }
    return devices;
}

Json jsonOf(const Spread& spread, bool isKnown = true) {
    return isKnown && spread.mean != kUnknown
               ? Json{{"mean_ns", spread.mean}, {"median_ns", spread.median}, {"max_ns", spread.longest}}
               : Json();
}

Json operatorsOf(const Recording& recording, bool byInputsToo) {
    Json rows = Json::array();
    bool hasInputs = false;
    for (std::size_t i = 0; i < recording.slices.size() && byInputsToo && !hasInputs; ++i)
        hasInputs = static_cast<bool>(recording.slices[i].inputs);
    if (byInputsToo && !hasInputs) return rows;
    for (const OperatorTotals& row : operatorTotals(recording, {recording.range}, byInputsToo)) {
        const OperatorCost cost = knownPartOf(row.cost, recording.metadata);
        rows.push_back({{"name", recording.text(row.name)},
                        {"calls", row.calls},
                        {"self_device_ns", ifKnown(cost.selfDevice)},
                        {"self_cpu_ns", ifKnown(cost.selfCpu)},
                        {"allocated_bytes", ifKnown(cost.allocated)},
                        {"kept_bytes", ifKnown(cost.kept)},
                        {"total_device_ns", ifKnown(cost.totalDevice)},
                        {"total_cpu_ns", ifKnown(cost.totalCpu)},
                        {"device_time", jsonOf(row.device, recording.metadata.hasKernels)},
                        {"cpu_time", jsonOf(row.cpu, recording.metadata.hasTime)}});
        if (byInputsToo) rows.back()["inputs"] = textOrNull(recording, row.inputs);
    }
    return rows;
}

Json kernelOf(const Recording& recording, const KernelTotals& row) {
    Json json{{"name", recording.text(row.name)}, {"calls", row.calls}, {"total_ns", row.total}};
    json.update(jsonOf(row.spread));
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
            {"notes", use.notes}};
}

Json modulesOf(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    Json rows = Json::array();
    for (const ModuleTotals& row : moduleTotals(recording, {recording.range})) {
        rows.push_back({{"name", textOrNull(recording, row.module.path)},
                        {"class", textOrNull(recording, row.module.className)},
                        {"root_class", textOrNull(recording, row.module.rootClassName)},
                        {"calls", row.calls},
                        {"forward_ns", row.forward.cpu},
                        {"backward_ns", row.backward.cpu},
                        {"allocated_bytes", ifKnown(row.allocated(), metadata.hasMemory)},
                        {"forward_device_ns", ifKnown(row.forward.device, metadata.hasKernels)},
                        {"backward_device_ns", ifKnown(row.backward.device, metadata.hasKernels)},
                        {"forward_bytes", ifKnown(row.forward.allocated, metadata.hasMemory)},
                        {"backward_bytes", ifKnown(row.backward.allocated, metadata.hasMemory)},
                        {"parent", orNull(row.parent)}});
    }
    return rows;
}

Json sitesOf(const Recording& recording) {
    Json rows = Json::array();
    for (const auto& [device, memory] : recording.memory) {
        for (const SiteTotals& row : siteTotals(recording, device, recording.range)) {
            const StackNode frame = row.frame ? recording.stacks[row.frame] : StackNode();
            rows.push_back({{"name", row.label},
                            {"device", deviceLabel(device)},
                            {"file", textOrNull(recording, frame.file)},
                            {"line", ifKnown(frame.line, frame.line > 0)},
                            {"function", textOrNull(recording, frame.function)},
                            {"allocations", row.allocations},
                            {"allocated_bytes", row.allocated},
                            {"at_peak_bytes", ifKnown(row.atPeak)},
                            {"at_end_bytes", ifKnown(row.atEnd)}});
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
    for (const int device : busyDevices(recording)) {
        const GpuTime time(recording, device);
        const TimeSplit split = time.splitOf(time.span());
        Json& gpu = gpus[std::to_string(device)] = {{"busy_ns", split.total() - split.idle}};
        gpu.update(splitOf(split));
    }
    return gpus;
}

Json stepsOf(const Recording& recording) {
    Json rows = Json::array();
    if (!recording.metadata.hasTime) return rows;
    std::optional<GpuTime> gpu;
    if (const auto device = gpuFor(recording, mainDevice(recording))) gpu.emplace(recording, *device);
    for (const StepTime& step : stepTimesOf(recording, gpu ? &*gpu : nullptr, CpuWaits(recording))) {
        rows.push_back({{"start_ns", step.range.start},
                        {"duration_ns", step.range.duration()},
                        {"whole", step.isWhole},
                        {"slow", step.isSlow},
                        {"data_wait_ns", ifKnown(step.dataWait, recording.metadata.hasOperators)},
                        {"gpu", step.gpu ? splitOf(*step.gpu) : Json()}});
    }
    return rows;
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
    Json summary{
        {"format", metadata.format},
        {"source_format", metadata.sourceFormat},
        {"command", metadata.isImported() ? Json() : Json(metadata.command)},
        {"pid", orNull(metadata.pid)},
        {"rank", orNull(metadata.rank)},
        {"world_size", orNull(metadata.worldSize)},
        {"versions", metadata.versions},
        {"alloc_conf", metadata.allocator ? Json(metadata.allocator->text) : Json()},
        {"private_pools",
         metadata.sourceFormat == "snapshot" || !metadata.pools.empty() ? Json(metadata.pools) : Json()},
        {"duration_ns", ifKnown(recording.range.duration(), metadata.hasTime)},
        {"steps", ifKnown(static_cast<std::int64_t>(recording.steps().size()),
                          (metadata.hasOperators && metadata.hasTime) || !recording.steps().empty())},
        {"step_ns", orNull(medianStepTime(recording))},
        {"operator_calls",
         ifKnown(static_cast<std::int64_t>(recording.operatorCount()), metadata.hasOperators)},
        {"kernel_calls", ifKnown(kernelCalls, metadata.hasKernels)},
        {"kernel_ns", ifKnown(kernelTime, metadata.hasKernels)},
        {"dropped_events", recording.droppedEvents},
        {"memory", memoryOf(recording)},
        {"gpus", gpusOf(recording)},
        {"step_times", stepsOf(recording)},
        {"utilisation", utilisationJson(recording)},
        {"kernels", kernels},
        {"copies", copies},
        {"operators", operatorsOf(recording, false)},
        {"operator_shapes", operatorsOf(recording, true)},
        {"modules", modulesOf(recording)},
        {"sites", sitesOf(recording)},
        {"markers", markersOf(recording)},
        {"warnings", warningsOf(recording)}};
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
