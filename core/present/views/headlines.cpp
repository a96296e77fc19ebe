#include "core/present/views/headlines.h"

#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/notices.h"

namespace vramscope {
namespace {

constexpr std::size_t kRecentSteps = 100;
/// A smaller lead of the CPU over the GPU is within the noise of single steps.
constexpr int kAheadByOneIn = 5;
constexpr Duration kRecentTime = 10 * kSecond;

void addPeaks(std::vector<Headline>& headlines, const Recording& recording, MemorySpace space) {
    const SpaceMemory& memory = recording.memory.at(space);
    const std::string estimate = space.isHost() ? noticeOn(recording, notice::kCpuEstimate) : "";
    if (recording.deviceInfo(space).isLowerBound) {
        headlines.push_back(
            {"Peak allocated", "≥ " + formatBytes(memory.peak.allocated),
             "The file gives changes but no totals, so this leaves out what was allocated throughout."});
    } else if (memory.peak.allocated != kUnknown) {
        headlines.push_back(
            {"Peak allocated", (estimate.empty() ? "" : "≈ ") + formatBytes(memory.peak.allocated),
             estimate.empty() ? "The most that tensors held on " + spaceLabel(recording, space) + "."
                              : estimate});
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

void addGpuBusy(std::vector<Headline>& headlines, const Recording& recording,
                std::optional<MemorySpace> space, bool recentOnly) {
    if (recording.gpuWork.empty() || recording.metadata.lacksSomeKernels()) return;
    TimeRange range = recording.range;
    if (recentOnly || recording.hasTooMuchGpuWork()) { // The newest GPU work has not arrived yet.
        range.end = recording.gpuWork.back().end;
        range.start = std::max(range.start, range.end - kRecentTime);
    }
    if (recording.isSampled()) range = typicalSampledTime(recording, recording.range);
    const std::map<MemorySpace, Duration> busy = gpuBusyTime(recording, range);
    if (busy.empty() || range.duration() == 0) return;
    // ROCm numbers one GPU differently in its memory events and its kernels.
    const bool isNumberedApart = recording.metadata.isImported() && space && !busy.contains(*space);
    const bool isGpuChosen = space && !space->isHost() && !isNumberedApart;
    const MemorySpace gpu = isGpuChosen ? *space : busy.begin()->first;
    const Duration time = busy.contains(gpu) ? busy.at(gpu) : 0;
    const double share = static_cast<double>(time) / static_cast<double>(range.duration());
    headlines.push_back(
        {isGpuChosen ? "GPU busy" : spaceLabel(recording, gpu) + " busy",
         std::to_string(static_cast<int>(share * 100)) + " %",
         "The share of the time in which a kernel, copy or memset ran on " + spaceLabel(recording, gpu) +
             (recording.isSampled()      ? ", in a typical sample."
              : range == recording.range ? "."
                                         : ", in the last " + formatDuration(range.duration()) + ".")});
}

} // namespace

std::vector<Headline> headlinesOf(const Recording& recording, std::optional<MemorySpace> space,
                                  bool recentOnly) {
    std::vector<Headline> headlines;
    const bool hasMemory = space && recording.memory.contains(*space);
    if (hasMemory) addPeaks(headlines, recording, *space);
    const std::size_t peaks = headlines.size();
    if (const auto request = medianRequestTime(recording))
        headlines.push_back({"Request", formatDuration(*request),
                             "The median time of a request. A step is one call of the model."});
    if (const auto step = medianStepTime(recording, recentOnly ? kRecentSteps : SIZE_MAX)) {
        headlines.push_back({"Step", formatDuration(*step), "The median time of a whole step."});
        if (const Duration pace =
                recentOnly || recording.hasTooMuchGpuWork() ? 0 : stepPace(recording, space).value_or(0);
            pace > *step + *step / kAheadByOneIn)
            headlines.push_back({"Step on the GPU", formatDuration(pace),
                                 "The CPU ran ahead here. In the long run, this is the job's pace."});
    }
    if (recording.isSampled())
        headlines.push_back(
            {"Sampled", formatCount(std::ssize(recording.steps()), "step"), describeSampling(recording)});
    addGpuBusy(headlines, recording, space, recentOnly);
    for (std::size_t i = peaks; i < headlines.size(); ++i) headlines[i].isRoutine = true;
    if (hasMemory) {
        const SpaceMemory& memory = recording.memory.at(*space);
        const bool countsRetries = recording.deviceInfo(*space).countsRetries;
        const std::string ooms = formatCount(static_cast<std::int64_t>(memory.ooms.size()));
        const bool isAlarming = memory.retries > 0 || !memory.ooms.empty();
        if (!recording.deviceInfo(*space).countsOoms) {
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
    return (metadata.pid && !metadata.isImported() ? std::to_string(*metadata.pid) + " " : "") + command +
           (metadata.rank ? " (rank " + std::to_string(*metadata.rank) + ")" : "");
}

} // namespace vramscope
