#include "core/analysis/flops/roofline.h"

#include "core/analysis/flops/traffic.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/stages.h"
#include "core/base/error.h"
#include "core/base/hash_map.h"
#include "core/base/text.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

/// The calls that have a formula, with their time.
class RooflineCalls {
public:
    RooflineCalls(const Recording& recording, TimeRange range, Roofline& result) : recording_(recording) {
        const bool hasGpu = !recording.gpuWork.empty();
        std::vector<std::int8_t> hasFormula(recording.strings.size() + 1, -1);
        for (std::size_t i = recording.slicesBefore(range.start), end = recording.slicesBefore(range.end + 1);
             i < end; ++i) {
            const Slice& slice = recording.slices[i];
            if (!slice.isOperator()) continue;
            const Duration length = hasGpu ? 0 : recording.rangeOf(SliceId(i)).duration();
            if (!slice.parent) result.total += length;
            if (!slice.inputs) continue;
            std::int8_t& has = hasFormula[slice.name.raw()];
            if (has < 0)
                has = hasTrafficFormula(recording.text(slice.name)) ||
                              hasFlopFormula(recording.text(slice.name))
                          ? 1
                          : 0;
            if (has == 0 || stageAt(recording, StageKind::Compilation, slice.start + 1) != nullptr) continue;
            // Under autocast, an operator calls itself with the types that really run.
            const SliceId outer = countedAround(slice.parent);
            if (outer && recording.slices[outer].name != slice.name) continue;
            times.erase(outer.raw());
            if (outer) isCounted_[outer.index()] = false;
            times[SliceId(i).raw()] = length;
            isCounted_[i] = true;
        }
        std::set<MemorySpace> gpus;
        std::vector<std::int8_t> countsByName(recording.strings.size() + 1, -1);
        forEachGpuWorkLaunchedIn(recording, range, [&](GpuWorkId, const GpuWork& work) {
            // A copy to or from the host is bound by another link.
            std::int8_t& counts = countsByName[work.name.raw()];
            if (counts < 0) {
                const std::string_view name = recording.text(work.name);
                counts = (work.kind != GpuWorkKind::Copy || contains(name, "DtoD")) && !isCommunication(name)
                             ? 1
                             : 0;
            }
            if (counts == 0) return;
            result.total += work.end - work.start;
            gpus.insert(recording.tracks[work.track].space);
            if (const SliceId call = countedAround(work.op)) times[call.raw()] += work.end - work.start;
        });
        if (hasGpu) result.gpu = gpuNameAmong(recording, gpus);
    }

    HashMap<std::uint64_t, Duration> times; // By SliceId::raw().

private:
    SliceId countedAround(SliceId id) const {
        while (id && !isCounted_[id.index()]) id = recording_.slices.inPlace(id.index()).parent;
        return id;
    }

    const Recording& recording_;
    std::vector<bool> isCounted_ = std::vector<bool>(recording_.slices.size()); // Whether it is in `times`.
};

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
    const RooflineCalls calls(recording, range, result);
    std::map<std::pair<StringId, StringId>, RooflineRow> rows;
    for (const auto& [raw, time] : calls.times) {
        const SliceId id = SliceId::fromRaw(static_cast<std::uint32_t>(raw));
        const Slice& slice = recording.slices[id];
        if (time == 0) continue;
        RooflineRow& row =
            rows.try_emplace({slice.name, slice.inputs}, RooflineRow{slice.name, slice.inputs}).first->second;
        ++row.calls;
        row.time += time;
        row.example = std::max(row.example, id);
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
    std::ranges::stable_sort(result.rows, std::greater<>(),
                             [](const RooflineRow& row) { return std::pair(row.toWin, row.time); });
    return result;
}

} // namespace vramscope
