#include "core/present/views/strips.h"

#include <fmt/core.h>

#include "core/analysis/path/critical_path.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope {
namespace {

/// Takes bars in any order.
class StripMaker {
public:
    StripMaker(std::string label, TimeRange range, bool isGauge = false)
        : strip_{std::move(label), isGauge}, range_(range) {}

    /// `text` is asked only for a bar in the range, and once for each `key`.
    template <class Text>
    void add(Strip::Bar bar, std::uint64_t key, const Text& text) {
        hasAny_ = true;
        if (bar.range.end < range_.start || bar.range.start > range_.end) return;
        const auto [entry, isNew] = texts_.try_emplace(key, strip_.texts.size());
        if (isNew) strip_.texts.emplace_back(text());
        bar.text = entry->second;
        strip_.bars.push_back(bar);
    }

    Strip take() {
        std::ranges::stable_sort(strip_.bars, {}, [](const Strip::Bar& bar) { return bar.range.start; });
        for (std::size_t i = 1; i < strip_.bars.size(); ++i)
            strip_.bars[i - 1].range.end = std::min(strip_.bars[i - 1].range.end, strip_.bars[i].range.start);
        return std::move(strip_);
    }

    void addTo(std::vector<Strip>& strips) {
        if (hasAny_) strips.push_back(take());
    }

private:
    Strip strip_;
    TimeRange range_;
    std::map<std::uint64_t, std::uint32_t> texts_;
    bool hasAny_ = false;
};

void addGpuWork(const Recording& recording, TimeRange range, std::vector<Strip>& strips) {
    StripMaker graphs("Graph operators", range), copies("Pageable copies", range);
    for (std::size_t i = 0; i < recording.gpuWork.size() && !recording.hasTooMuchGpuWork(); ++i) {
        const GpuWork& work = recording.gpuWork[i];
        const Strip::Bar bar{
            .range = {work.start, work.end}, .kind = work.capturedOp.raw(), .event = GpuWorkId(i)};
        if (work.capturedOp)
            graphs.add(bar, work.capturedOp.raw(),
                       [&] { return withoutTorchPrefixes(std::string(recording.text(work.capturedOp))); });
        if (work.isPageable)
            copies.add(bar, work.bytes,
                       [&] { return work.bytes != kUnknown ? formatBytes(work.bytes) : "pageable"; });
    }
    graphs.addTo(strips);
    copies.addTo(strips);
}

void addDriverWaits(const Recording& recording, TimeRange range, std::vector<Strip>& strips) {
    StripMaker waits("Inside CUDA calls", range);
    for (const DriverWait& wait : recording.driverWaits) {
        const auto kind = static_cast<std::uint32_t>(wait.kind);
        waits.add({.range = wait.range, .kind = kind}, static_cast<std::uint64_t>(wait.stream) << 8 | kind,
                  [&wait] {
                      return wait.stream != kUnknown ? fmt::format("waiting for stream {}", wait.stream)
                             : wait.kind == DriverWaitKind::Profiler ? "CUPTI's own work"
                                                                     : driverWaitLabel(wait.kind);
                  });
    }
    waits.addTo(strips);
}

void addCounters(const Column<DeviceCounters>& samples, const std::string& device, TimeRange range,
                 std::vector<Strip>& strips) {
    StripMaker busy("Busy · " + device, range, true), power("Power · " + device, range, true),
        throttled("Throttled · " + device, range);
    const auto shareOfLimit = [](std::int64_t value, std::int64_t limit) {
        return limit > 0 ? std::min(1.0F, static_cast<float>(value) / static_cast<float>(limit)) : 1.0F;
    };
    for (std::size_t i = 1; i < samples.size(); ++i) {
        const DeviceCounters& now = samples[i];
        const TimeRange time{samples[i - 1].time, now.time};
        if (now.busy != kUnknown) {
            busy.add({.range = time, .height = shareOfLimit(now.busy, 100)}, i, [&now] {
                return fmt::format(
                    "{} %{}{}", now.busy,
                    now.multiprocessors != kUnknown
                        ? fmt::format(", multiprocessors {} %", now.multiprocessors)
                        : "",
                    now.tensorCores != kUnknown ? fmt::format(", tensor cores {} %", now.tensorCores) : "");
            });
        }
        if (now.power != kUnknown) {
            power.add({.range = time, .height = shareOfLimit(now.power, now.powerLimit)}, i, [&now] {
                return fmt::format("{} W{}", now.power / 1000,
                                   now.powerLimit > 0 ? fmt::format(" of {}", now.powerLimit / 1000) : "");
            });
        }
        if (now.throttles > 0) {
            throttled.add({.range = time, .kind = static_cast<std::uint32_t>(now.throttles)}, i, [&now] {
                return throttlesLabel(now.throttles) +
                       (now.clock > 0 ? fmt::format(", {} MHz", now.clock) : "");
            });
        }
    }
    for (StripMaker* maker : {&busy, &power, &throttled}) maker->addTo(strips);
}

} // namespace

const Strip::Bar* Strip::barFrom(Timestamp time) const {
    const auto found = std::ranges::lower_bound(bars, time, {}, [](const Bar& bar) { return bar.range.end; });
    return found != bars.end() ? &*found : nullptr;
}

Strips stripsOf(const Recording& recording, TimeRange range) {
    // The GPU may be a step or more behind the CPU, whose times the steps have.
    const Duration margin = range.duration() / 2;
    const TimeRange wider{std::max(recording.range.start, range.start - margin),
                          std::min(recording.range.end, range.end + margin)};
    StripMaker path(Strips().path.label, recording.range);
    for (const PathSpan& span : criticalPathOf(recording, wider, PathDetail::SpansOnly).spans) {
        const auto cause = static_cast<std::uint32_t>(span.part.cause);
        path.add({.range = span.range, .kind = cause, .event = selectionOf(span.event)},
                 std::uint64_t{span.part.name.raw()} << 8 | cause,
                 [&] { return pathLabel(recording, span.part); });
    }
    Strips strips{path.take()};
    addGpuWork(recording, wider, strips.others);
    addDriverWaits(recording, wider, strips.others);
    for (const auto& [space, memory] : recording.memory)
        addCounters(memory.counters, spaceLabel(recording, space), wider, strips.others);
    return strips;
}

} // namespace vramscope
