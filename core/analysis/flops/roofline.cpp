#include "core/analysis/flops/roofline.h"

#include "core/analysis/flops/counted_calls.h"
#include "core/analysis/flops/traffic.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/stages.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

struct TimedCall {
    SliceId slice;
    StringId name, inputs;
    bool isReplaced = false;
    Duration time = 0;
};

/// The calls that have a formula.
CountedCalls<TimedCall> timedCallsOf(const Recording& recording, TimeRange range, Roofline& result) {
    CountedCalls<TimedCall> calls(recording);
    const bool hasGpu = !recording.gpuWork.empty();
    std::vector<std::int8_t> hasFormula(recording.strings.size() + 1, -1);
    for (std::size_t i = recording.slicesBefore(range.start), end = recording.slicesBefore(range.end + 1);
         i < end; ++i) {
        const Slice& slice = recording.slices[i];
        if (!slice.isOperator()) continue;
        calls.pass(SliceId(i), slice.parent);
        const Duration length = hasGpu ? 0 : recording.rangeOf(SliceId(i)).duration();
        if (!slice.parent) result.total += length;
        if (!slice.inputs) continue;
        std::int8_t& has = hasFormula[slice.name.raw()];
        if (has < 0)
            has = hasTrafficFormula(recording.text(slice.name)) || hasFlopFormula(recording.text(slice.name))
                      ? 1
                      : 0;
        if (has == 0 || stageAt(recording, StageKind::Compilation, slice.start + 1) != nullptr) continue;
        // Under autocast, an operator calls itself with the types that really run.
        if (TimedCall* outer = calls.around(slice.parent); outer != nullptr && !outer->isReplaced) {
            if (outer->name != slice.name) continue;
            outer->isReplaced = true;
        }
        calls.add({SliceId(i), slice.name, slice.inputs, false, length});
    }
    std::set<MemorySpace> gpus;
    std::vector<std::int8_t> countsByName(recording.strings.size() + 1, -1);
    forEachGpuWorkLaunchedIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
        // A copy to or from the host is bound by another link.
        std::int8_t& counts = countsByName[work.name.raw()];
        if (counts < 0) {
            const std::string_view name = recording.text(work.name);
            counts =
                (work.kind != GpuWorkKind::Copy || contains(name, "DtoD")) && !isCommunication(name) ? 1 : 0;
        }
        if (counts == 0) return;
        result.total += work.end - work.start;
        gpus.insert(recording.tracks[work.track].space);
        if (TimedCall* call = calls.around(work.op)) call->time += work.end - work.start;
    });
    if (hasGpu) result.gpu = gpuNameAmong(recording, gpus);
    return calls;
}

void compareWithPeaks(RooflineRow& row, double peakBandwidth) {
    // A product that is too small to be bound by arithmetic would seem to have much to win.
    if (peakBandwidth == 0 || !row.bytes || (row.flops && row.peakFlops == 0)) return;
    const double forMemory = *row.bytes / peakBandwidth,
                 forArithmetic = row.flops ? *row.flops / row.peakFlops : 0;
    row.isBoundByMemory = forMemory > forArithmetic;
    row.toWin = static_cast<Duration>(
        std::max(0.0, static_cast<double>(row.time) - std::max(forMemory, forArithmetic) * kSecond));
}

} // namespace

Roofline rooflineOf(const Recording& recording, TimeRange range) {
    Roofline result;
    const CountedCalls<TimedCall> calls = timedCallsOf(recording, range, result);
    std::map<std::pair<StringId, StringId>, RooflineRow> rows;
    for (const TimedCall& call : calls.all()) {
        if (call.isReplaced || call.time == 0) continue;
        RooflineRow& row =
            rows.try_emplace({call.name, call.inputs}, RooflineRow{call.name, call.inputs}).first->second;
        ++row.calls;
        row.time += call.time;
        row.example = call.slice;
    }
    PeakRates peaks{};
    try {
        peaks = peakRatesOf(result.gpu.value_or("cpu"));
        result.peakBandwidth = peakBandwidthOf(result.gpu.value_or("cpu"));
    } catch (const Error& error) {
        result.ratesError = error.what();
    }
    for (auto& [key, row] : rows) {
        const std::string_view name = recording.text(row.name), inputs = recording.text(row.inputs);
        const auto flops = flopsOf(name, inputs);
        const auto bytes = trafficOf(name, inputs);
        if (!flops && (!bytes || hasFlopFormula(name))) continue;
        if (flops) row.flops = flops->count * static_cast<double>(row.calls);
        if (flops) row.peakFlops = peaks[static_cast<std::size_t>(flops->precision)];
        if (bytes) row.bytes = *bytes * static_cast<double>(row.calls);
        compareWithPeaks(row, result.peakBandwidth);
        result.rows.push_back(row);
    }
    // The numbers of strings depend on how a file was laid out, so they must not decide ties.
    std::ranges::sort(result.rows, {}, [&recording](const RooflineRow& row) {
        return std::tuple(-row.toWin, -row.time, recording.text(row.name), recording.text(row.inputs));
    });
    return result;
}

} // namespace vramscope
