#include "core/analysis/time/gpu_time.h"

#include <set>

#include "core/analysis/query/sampling.h"
#include "core/base/text.h"
#include "core/torch/names.h"

namespace vramscope {

std::vector<TimeRange> stepWindowsOf(const Recording& recording, MemorySpace space) {
    const Column<Step>& steps = recording.steps();
    // The end of the work that was launched before the first step, and then by the end of each.
    std::vector<Timestamp> doneAt(steps.size() + 1);
    std::vector<Timestamp> firstStart(recording.isSampled() ? steps.size() : 0, kNever);
    std::size_t step = 0;
    for (const GpuWork& work : recording.gpuWork) {
        if (recording.tracks[work.track].space != space || work.launched == kUnknown) continue;
        // Most work is of the step of the work before it.
        const auto isBefore = [&work](const Step& each) { return each.range.end <= work.launched; };
        step = steps.partitionPoint(isBefore, step > 0 && isBefore(steps[step - 1]) ? step : 0);
        if (step == steps.size()) continue;
        Timestamp& end = doneAt[work.launched < steps[step].range.start ? step : step + 1];
        end = std::max(end, work.end);
        if (!firstStart.empty() && work.launched >= steps[step].range.start)
            firstStart[step] = std::min(firstStart[step], work.start);
    }
    std::vector<TimeRange> windows;
    Timestamp done = doneAt[0];
    for (std::size_t i = 0; i < steps.size(); ++i) {
        // Until a sample's first work, the GPU may have been busy with work that the recording lacks.
        if (!firstStart.empty() && firstStart[i] != kNever && startsSample(recording, i))
            done = std::max(done, firstStart[i]);
        const Timestamp start = std::max(done, steps[i].range.start);
        done = std::max({start, steps[i].range.end, doneAt[i + 1]});
        windows.push_back({start, done});
    }
    return windows;
}

GpuTime::GpuTime(const Recording& recording, MemorySpace space) : recording_(recording), space_(space) {
    std::vector<TimeRange> compute, communication, copies;
    std::vector<std::optional<bool>> communicates(recording.strings.size() + 1);
    for (const GpuWork& work : recording.gpuWork) {
        if (recording.tracks[work.track].space != space) continue;
        std::optional<bool>& known = communicates[work.name.raw()];
        if (!known) known = isCommunication(recording.text(work.name));
        (work.kind != GpuWorkKind::Kernel ? copies
         : *known                         ? communication
                                          : compute)
            .push_back({work.start, work.end});
    }
    const auto united = [](const Intervals& some, std::vector<TimeRange> more) {
        more.insert(more.end(), some.ranges().begin(), some.ranges().end());
        return Intervals(std::move(more));
    };
    compute_ = Intervals(std::move(compute));
    communication_ = Intervals(std::move(communication));
    kernels_ = united(compute_, communication_.ranges());
    busy_ = united(kernels_, std::move(copies));
}

TimeSplit GpuTime::splitOf(TimeRange range) const {
    const Duration compute = compute_.within(range);
    const Duration kernels = kernels_.within(range);
    const Duration busy = busy_.within(range);
    return {compute, kernels - compute, busy - kernels, range.duration() - busy,
            communication_.within(range) - (kernels - compute)};
}

TimeRange GpuTime::span() const {
    if (recording_.isSampled()) {
        const StepSpan sample = typicalSample(recording_, recording_.range);
        if (sample.size() == 0) return typicalSampledTime(recording_, recording_.range);
        const std::vector<TimeRange> windows = stepWindows();
        return {windows[sample.first].start, windows[sample.end - 1].end};
    }
    return busy_.ranges().empty() ? TimeRange()
                                  : TimeRange{busy_.ranges().front().start, busy_.ranges().back().end};
}

std::vector<MemorySpace> busyDevices(const Recording& recording) {
    if (recording.metadata.lacksSomeKernels()) return {}; // Their idle time would be wrong.
    std::set<MemorySpace> devices;
    for (std::size_t i = 0; i < recording.tracks.size(); ++i) {
        if (recording.tracks[i].kind == TrackKind::Stream && !recording.lanes[i].empty())
            devices.insert(recording.tracks[i].space);
    }
    return {devices.begin(), devices.end()};
}

std::optional<MemorySpace> gpuFor(const Recording& recording, std::optional<MemorySpace> wanted) {
    const std::vector<MemorySpace> devices = busyDevices(recording);
    if (devices.empty()) return std::nullopt;
    return std::find(devices.begin(), devices.end(), wanted) != devices.end() ? wanted : devices.front();
}

} // namespace vramscope
