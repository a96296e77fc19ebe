#include "core/analysis/overview.h"

#include "core/analysis/gpu_activity.h"
#include "core/analysis/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/median.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

constexpr std::size_t kRecentSteps = 100;
constexpr Duration kRecentTime = 10 * kSecond;

void addPeaks(std::vector<Headline>& headlines, const Recording& recording, int device) {
    const DeviceMemory& memory = recording.memory.at(device);
    const std::string estimate = device == kCpu ? recording.noticeOn(notice::kCpuEstimate) : "";
    if (recording.deviceInfo(device).isLowerBound) {
        headlines.push_back(
            {"Peak allocated", "≥ " + formatBytes(memory.peak.allocated),
             "The file gives changes but no totals, so this leaves out what was allocated throughout."});
    } else if (memory.peak.allocated != kUnknown) {
        headlines.push_back(
            {"Peak allocated", (estimate.empty() ? "" : "≈ ") + formatBytes(memory.peak.allocated),
             estimate.empty() ? "The most that tensors held on " + deviceLabel(device) + "." : estimate});
    }
    if (memory.peak.reserved != kUnknown) {
        headlines.push_back(
            {"Peak reserved", formatBytes(memory.peak.reserved),
             "The most that PyTorch's allocator had taken from the device, in use or cached."});
    }
    if (const auto outside = bytesOutsideTorch(memory, recording.range.end)) {
        headlines.push_back({"Outside PyTorch", "≈ " + formatBytes(*outside),
                             "CUDA contexts, libraries and other processes, at the last NVML sample."});
    }
}

void addGpuBusy(std::vector<Headline>& headlines, const Recording& recording, std::optional<int> device,
                bool recentOnly) {
    if (recording.gpuWork.empty() || recording.metadata.lacksSomeKernels()) return;
    TimeRange range = recording.range;
    if (recentOnly || recording.hasTooMuchGpuWork()) { // The newest GPU work has not arrived yet.
        range.end = recording.gpuWork.back().end;
        range.start = std::max(range.start, range.end - kRecentTime);
    }
    const std::map<int, Duration> busy = gpuBusyTime(recording, range);
    if (busy.empty() || range.duration() == 0) return;
    // ROCm numbers one GPU differently in its memory events and its kernels.
    const bool isNumberedApart = recording.metadata.isImported() && device && !busy.contains(*device);
    const bool isGpuChosen = device && *device != kCpu && !isNumberedApart;
    const int gpu = isGpuChosen ? *device : busy.begin()->first;
    const Duration time = busy.contains(gpu) ? busy.at(gpu) : 0;
    const double share = static_cast<double>(time) / static_cast<double>(range.duration());
    headlines.push_back(
        {isGpuChosen ? "GPU busy" : deviceLabel(gpu) + " busy",
         std::to_string(static_cast<int>(share * 100)) + " %",
         "The share of the time in which a kernel, copy or memset ran on " + deviceLabel(gpu) +
             (range == recording.range ? "." : ", in the last " + formatDuration(range.duration()) + ".")});
}

} // namespace

std::optional<int> mainDevice(const Recording& recording) {
    std::optional<int> best;
    for (const auto& [device, memory] : recording.memory) {
        if (memory.events.empty()) continue;
        if (!best || *best == kCpu || memory.peak.allocated > recording.memory.at(*best).peak.allocated)
            best = device;
    }
    return best;
}

std::optional<std::int64_t> bytesOutsideTorch(const DeviceMemory& memory, Timestamp time) {
    const std::size_t count =
        memory.usage.partitionPoint([time](const DeviceUsage& usage) { return usage.time <= time; });
    if (count == 0) return std::nullopt;
    const DeviceUsage& usage = memory.usage[count - 1];
    const std::int64_t reserved = memory.totalsAt(usage.time).reserved;
    return reserved == kUnknown || reserved > usage.used ? std::nullopt
                                                         : std::optional(usage.used - reserved);
}

std::optional<std::int64_t> typicalBytesOutsideTorch(const DeviceMemory& memory) {
    std::vector<std::int64_t> samples;
    for (std::size_t i = 0; i < memory.usage.size(); i += 1 + memory.usage.size() / 1000) {
        if (const auto bytes = bytesOutsideTorch(memory, memory.usage[i].time)) samples.push_back(*bytes);
    }
    if (samples.empty()) return std::nullopt;
    return upperMedian(std::move(samples));
}

TimeRange latestPartOf(const Recording& recording, TimeRange range, std::size_t most) {
    if (recording.eventCount() <= most) return range;
    // To the nearest page, which needs no row.
    const auto countBefore = [&recording](Timestamp time) {
        std::size_t count = recording.sliceIndex.pagesBefore(time) * kPageRows;
        for (const auto& [device, memory] : recording.memory)
            count += memory.pyramid.pagesBefore(time) * kPageRows;
        for (std::size_t track = 0; track < recording.tracks.size(); ++track) {
            if (recording.tracks[track].kind != TrackKind::Stream) continue;
            for (const Lane& lane : recording.lanes[track]) count += lane.roughCountBefore(time);
        }
        return count;
    };
    const std::size_t atEnd = countBefore(range.end);
    range.start += static_cast<Duration>(firstIndexWhereNot(0, range.duration(), [&](std::size_t skipped) {
        return countBefore(range.start + static_cast<Duration>(skipped)) + most < atEnd;
    }));
    return range;
}

std::vector<std::string> warningsOf(const Recording& recording) {
    std::vector<std::string> warnings;
    if (recording.droppedEvents > 0) {
        warnings.push_back(formatCount(recording.droppedEvents, "event") +
                           " came faster than they could be read and were dropped, in " +
                           formatCount(static_cast<std::int64_t>(recording.gaps.size()), "gap") +
                           ". Totals are too low, and a peak inside a gap is missing.");
    }
    for (const auto& [topic, text] : recording.metadata.notices) warnings.push_back(text);
    return warnings;
}

std::vector<Headline> headlinesOf(const Recording& recording, std::optional<int> device, bool recentOnly) {
    std::vector<Headline> headlines;
    const bool hasMemory = device && recording.memory.contains(*device);
    if (hasMemory) addPeaks(headlines, recording, *device);
    if (const auto step = medianStepTime(recording, recentOnly ? kRecentSteps : SIZE_MAX)) {
        headlines.push_back({"Step", formatDuration(*step), "The median time of a whole step."});
        if (const Duration pace =
                recentOnly || recording.hasTooMuchGpuWork() ? 0 : stepPace(recording, device).value_or(0);
            pace > *step + *step / 5)
            headlines.push_back({"Step on the GPU", formatDuration(pace),
                                 "The CPU ran ahead here. In the long run, this is the job's pace."});
    }
    addGpuBusy(headlines, recording, device, recentOnly);
    if (hasMemory) {
        const DeviceMemory& memory = recording.memory.at(*device);
        const bool countsRetries = recording.deviceInfo(*device).countsRetries;
        const std::string ooms = formatCount(static_cast<std::int64_t>(memory.ooms.size()));
        const bool isAlarming = memory.retries > 0 || !memory.ooms.empty();
        if (!recording.deviceInfo(*device).countsOoms) {
            if (countsRetries)
                headlines.push_back({"Retries", formatCount(memory.retries),
                                     "How often the CUDA allocator had to empty its cache and try again.",
                                     isAlarming});
        } else if (countsRetries) {
            headlines.push_back(
                {"Retries · OOMs", formatCount(memory.retries) + " · " + ooms,
                 "How often the CUDA allocator had to empty its cache and try again, and how often "
                 "memory ran out, during the recording.",
                 isAlarming});
        } else {
            headlines.push_back({"OOMs", ooms, "How often memory ran out during the recording.", isAlarming});
        }
    }
    return headlines;
}

std::string titleOf(const Recording& recording) {
    const Metadata& metadata = recording.metadata;
    std::string command = metadata.command.empty() ? metadata.sourceName : metadata.command;
    // The interpreter's folder would push the script's name out of view.
    if (const std::size_t slash = command.rfind('/', command.find(' ')); command.starts_with('/'))
        command.erase(0, slash + 1);
    return (metadata.pid ? std::to_string(*metadata.pid) + " " : "") + command +
           (metadata.rank ? " (rank " + std::to_string(*metadata.rank) + ")" : "");
}

} // namespace vramscope
