#include "core/report/bottlenecks_json.h"

#include "core/analysis/flops/roofline.h"
#include "core/analysis/path/critical_path.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/time/graph_operators.h"
#include "core/analysis/time/python_lines.h"
#include "core/report/json_values.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

Json nameOrNull(const Recording& recording, StringId id) {
    return id ? Json(recording.text(id)) : Json();
}

Json placeJson(const std::optional<Site>& site) {
    if (!site) return {{"file", nullptr}, {"line", nullptr}, {"function", nullptr}};
    return {{"file", site->file},
            {"line", ifKnown(site->line, site->line > 0)},
            {"function", withoutClass(site->function)}};
}

Json pathJson(const Recording& recording) {
    const CriticalPath path = criticalPathOf(recording, recording.range, PathDetail::WithEstimates);
    if (path.spans.empty()) return {};
    const auto rowsOf = [&](const std::vector<PathShare>& shares) {
        Json rows = Json::array();
        for (const PathShare& share : shares)
            rows.push_back(
                {{"cause", keyOf(share.part.cause)},
                 {"name", nameOrNull(recording, share.part.name)},
                 {"time_ns", share.time / path.stepCount()},
                 {"step_if_free_ns", ifKnown((path.range.duration() - share.saved) / path.stepCount(),
                                             share.saved != kUnknown)}});
        return rows;
    };
    Json steps = Json::array();
    for (const CauseTimes& times : path.steps) {
        Json& step = steps.emplace_back(Json{{"step", stepNumber(recording, path.firstStep + steps.size())}});
        for (std::size_t cause = 0; cause < times.size(); ++cause)
            step[std::string(keyOf(static_cast<PathCause>(cause))) + "_ns"] = times[cause];
    }
    return {{"step_ns", path.range.duration() / path.stepCount()},
            {"causes", rowsOf(path.causes)},
            {"parts", rowsOf(path.parts)},
            {"steps", steps}};
}

Json linesJson(const Recording& recording) {
    constexpr std::array kParts{"step", "loading", "worker", "gil"};
    Json rows = Json::array();
    if (recording.samples.empty() || recording.areTooMany(recording.slices.size())) return rows;
    for (const LineTime& line : pythonLinesOf(recording, CpuWaits(recording), recording.range))
        rows.emplace_back(placeJson(line.site))
            .update({{"part", kParts[static_cast<std::size_t>(line.part)]},
                     {"time_ns", line.time},
                     {"running_ns", line.running}});
    return rows;
}

Json rooflineJson(const Recording& recording) {
    const Roofline roofline = rooflineOf(recording, recording.range);
    Json rows = Json::array();
    for (const RooflineRow& row : roofline.rows) {
        const auto rateOf = [&row](std::optional<double> amount) {
            return amount ? Json(*amount * kSecond / static_cast<double>(row.time)) : Json();
        };
        rows.push_back(
            {{"name", recording.text(row.name)},
             {"inputs", recording.text(row.inputs)},
             {"calls", row.calls},
             {"time_ns", row.time},
             {"to_win_ns", ifKnown(row.toWin)},
             {"bound", row.toWin == kUnknown ? Json() : Json(row.isBoundByMemory ? "memory" : "arithmetic")},
             {"flops_per_s", rateOf(row.flops)},
             {"peak_flops_per_s", row.peakFlops > 0 ? Json(row.peakFlops) : Json()},
             {"bytes_per_s", rateOf(row.bytes)},
             {"peak_bytes_per_s", roofline.peakBandwidth > 0 ? Json(roofline.peakBandwidth) : Json()}});
    }
    return rows;
}

Json graphsJson(const Recording& recording) {
    Json rows = Json::array();
    for (const GraphOperator& row : graphOperatorsOf(recording, recording.range))
        rows.emplace_back(
                Json{{"name", nameOrNull(recording, row.name)}, {"calls", row.calls}, {"total_ns", row.time}})
            .update(placeJson(row.site));
    return rows;
}

/// The means of each counter, and the energy between the first sample and the last.
Json countersJson(const Recording& recording) {
    Json devices = Json::object();
    for (const auto& [space, memory] : recording.memory) {
        const Column<DeviceCounters>& samples = memory.counters;
        if (samples.empty()) continue;
        const auto meanOf = [&samples](const auto& figure, double unit) {
            double sum = 0, count = 0;
            for (const DeviceCounters& sample : samples) {
                const std::int64_t value = std::invoke(figure, sample);
                sum += value != kUnknown ? static_cast<double>(value) : 0;
                count += value != kUnknown ? 1 : 0;
            }
            return count > 0 ? Json(sum / count / unit) : Json();
        };
        const auto isThrottled = [](const DeviceCounters& sample) {
            return std::min<std::int64_t>(sample.throttles, 1);
        };
        const bool hasEnergy =
            samples.size() > 1 && samples[0].energy != kUnknown && samples.back().energy >= samples[0].energy;
        devices[spaceKey(space)] = {
            {"busy", meanOf(&DeviceCounters::busy, 100)},
            {"multiprocessors", meanOf(&DeviceCounters::multiprocessors, 100)},
            {"tensor_cores", meanOf(&DeviceCounters::tensorCores, 100)},
            {"throttled", meanOf(isThrottled, 1)},
            {"watts", meanOf(&DeviceCounters::power, 1000)},
            {"watts_limit", meanOf(&DeviceCounters::powerLimit, 1000)},
            {"joules", hasEnergy ? Json(static_cast<double>(samples.back().energy - samples[0].energy) / 1000)
                                 : Json()},
            {"clock_mhz", meanOf(&DeviceCounters::clock, 1)},
            {"top_clock_mhz", meanOf(&DeviceCounters::topClock, 1)},
            {"pcie_bytes_per_s", meanOf(&DeviceCounters::pcie, 1)}};
    }
    return devices;
}

/// The totals by name of the slices on one kind of track.
Json callsJsonOn(const Recording& recording, TrackKind kind) {
    std::map<std::string_view, std::pair<std::int64_t, Duration>> totals;
    bool hasAny = false;
    for (const Track& track : recording.tracks) hasAny |= track.kind == kind;
    for (std::size_t i = 0; hasAny && i < recording.slices.size(); ++i) {
        const Slice& slice = recording.slices[i];
        if (recording.tracks[slice.track].kind != kind) continue;
        auto& [calls, time] = totals[recording.text(slice.name)];
        ++calls;
        time += recording.rangeOf(SliceId(i)).duration();
    }
    Json rows = Json::array();
    for (const auto& [name, total] : totals)
        rows.push_back({{"name", name}, {"calls", total.first}, {"total_ns", total.second}});
    std::stable_sort(rows.begin(), rows.end(),
                     [](const Json& a, const Json& b) { return a["total_ns"] > b["total_ns"]; });
    return rows;
}

} // namespace

Json collectivesJson(const std::vector<CollectiveTime>& times) {
    Json rows = Json::array();
    for (const CollectiveTime& row : times)
        rows.push_back({{"name", row.key.name},
                        {"group", row.key.group.empty() ? Json() : Json(row.key.group)},
                        {"group_size", ifKnown(row.key.groupSize)},
                        {"bytes", ifKnown(row.key.bytes)},
                        {"calls", row.calls},
                        {"total_ns", row.time},
                        {"transfer_ns", ifKnown(row.transfer)},
                        {"wait_ns", ifKnown(row.time - row.transfer, row.transfer != kUnknown)},
                        {"estimate", !row.isFromAllRanks},
                        {"bus_bytes_per_s", orNull(row.busBandwidth())}});
    return rows;
}

Json bottlenecksJson(const Recording& recording) {
    const CollectiveCalls calls = collectiveCallsOf(recording, recording.range);
    return {{"critical_path", pathJson(recording)},
            {"python_lines", linesJson(recording)},
            {"roofline", rooflineJson(recording)},
            {"collectives", collectivesJson(collectiveTimesOf({&calls}))},
            {"graph_operators", graphsJson(recording)},
            {"cuda_calls", callsJsonOn(recording, TrackKind::Runtime)},
            {"nvtx_ranges", callsJsonOn(recording, TrackKind::Nvtx)},
            {"gpu_counters", countersJson(recording)}};
}

} // namespace vramscope
