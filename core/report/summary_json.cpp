#include "core/analysis/gpu_activity.h"
#include "core/analysis/module_totals.h"
#include "core/analysis/overview.h"
#include "core/analysis/steps.h"
#include "core/base/json.h"
#include "core/report/summary.h"

namespace vramscope {
namespace {

constexpr int kIndent = 2;

Json ifKnown(std::int64_t value, bool isKnown = true) {
    return isKnown && value != kUnknown ? Json(value) : Json();
}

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
            {"peak_allocated", ifKnown(memory.peak.allocated)},
            {"peak_active", ifKnown(peakActive, memory.peak.active != kUnknown)},
            {"peak_reserved", ifKnown(memory.peak.reserved)},
            {"peak_requested", ifKnown(memory.peak.requested)},
            {"final_allocated", ifKnown(memory.events.back().totals.allocated)},
            {"ooms", memory.ooms.size()},
            {"alloc_retries", ifKnown(memory.retries, info.countsRetries)},
            {"capacity", orNull(info.capacity)},
            {"outside_torch", orNull(bytesOutsideTorch(memory, recording.range.end))}};
    }
    return devices;
}

Json operatorsOf(const Recording& recording) {
    Json rows = Json::array();
    for (const OperatorTotals& row : operatorTotals(recording, {recording.range})) {
        rows.push_back({{"name", recording.text(row.name)},
                        {"calls", row.calls},
                        {"self_device_ns", ifKnown(row.cost.selfDevice, recording.metadata.hasKernels)},
                        {"self_cpu_ns", row.cost.selfCpu},
                        {"allocated_bytes", row.cost.allocated},
                        {"kept_bytes", row.cost.kept}});
    }
    return rows;
}

Json modulesOf(const Recording& recording) {
    Json rows = Json::array();
    for (const ModuleTotals& row : moduleTotals(recording, {recording.range})) {
        rows.push_back({{"name", textOrNull(recording, row.module.path)},
                        {"class", textOrNull(recording, row.module.className)},
                        {"root_class", textOrNull(recording, row.module.rootClassName)},
                        {"calls", row.calls},
                        {"forward_ns", row.forward},
                        {"backward_ns", row.backward},
                        {"allocated_bytes", row.allocated}});
    }
    return rows;
}

Json summaryOf(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    Json kernels = Json::array();
    Json copies = Json::array();
    std::int64_t kernelCalls = 0;
    Duration kernelTime = 0;
    for (const KernelTotals& row : kernelTotals(recording, recording.range)) {
        const bool isKernel = row.kind == GpuWorkKind::Kernel;
        (isKernel ? kernels : copies)
            .push_back({{"name", recording.text(row.name)}, {"calls", row.calls}, {"total_ns", row.total}});
        kernelCalls += isKernel ? row.calls : 0;
        kernelTime += isKernel ? row.total : 0;
    }
    Json gpus = Json::object();
    for (const auto& [device, busy] : gpuBusyTime(recording, recording.range))
        gpus[std::to_string(device)] = {{"busy_ns", busy}};

    return {{"format", metadata.format},
            {"command", metadata.command},
            {"pid", orNull(metadata.pid)},
            {"rank", orNull(metadata.rank)},
            {"versions", metadata.versions},
            {"duration_ns", recording.range.duration()},
            {"steps", ifKnown(static_cast<std::int64_t>(recording.steps().size()),
                              metadata.hasOperators || !recording.steps().empty())},
            {"step_ns", orNull(medianStepTime(recording))},
            {"operator_calls",
             ifKnown(static_cast<std::int64_t>(recording.operators.size()), metadata.hasOperators)},
            {"kernel_calls", ifKnown(kernelCalls, metadata.hasKernels)},
            {"kernel_ns", ifKnown(kernelTime, metadata.hasKernels)},
            {"dropped_events", recording.droppedEvents},
            {"memory", memoryOf(recording)},
            {"gpus", gpus},
            {"kernels", kernels},
            {"copies", copies},
            {"operators", operatorsOf(recording)},
            {"modules", modulesOf(recording)},
            {"warnings", warningsOf(recording)}};
}

} // namespace

std::string summaryJson(const Recording& recording) {
    return dumpJson(summaryOf(recording), kIndent) + "\n";
}

void FolderSummaryJson::add(const std::string& path, const Recording& recording) {
    Json run{{"path", path}};
    run.update(summaryOf(recording));
    runs_ += (runs_.empty() ? "\n" : ",\n") + dumpJson(run, kIndent);
}

std::string FolderSummaryJson::finish() const {
    return "{\"runs\": [" + runs_ + "\n]}\n";
}

} // namespace vramscope
