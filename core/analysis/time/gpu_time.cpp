#include "core/analysis/time/gpu_time.h"

#include <set>

#include "core/base/text.h"

namespace vramscope {

bool isCommunication(std::string_view kernel) {
    constexpr std::array<std::string_view, 6> kMarks{
        "nccl", "rccl", "mscclpp", "cross_device_reduce", "_all_reduce_kernel", "deep_ep::"};
    const std::string name = lowerCase(kernel.substr(0, kernel.find_first_of("<(")));
    return std::any_of(kMarks.begin(), kMarks.end(),
                       [&name](std::string_view mark) { return contains(name, mark); });
}

std::vector<TimeRange> stepWindowsOf(const Recording& recording, int device) {
    const Column<Step>& steps = recording.steps();
    // The end of the work that was launched before the first step, and then by the end of each.
    std::vector<Timestamp> doneAt(steps.size() + 1);
    for (const GpuWork& work : recording.gpuWork) {
        if (recording.tracks[work.track].device != device || work.launched == kUnknown) continue;
        const std::size_t step =
            steps.partitionPoint([&work](const Step& each) { return each.range.end < work.launched; });
        if (step == steps.size()) continue;
        Timestamp& end = doneAt[work.launched < steps[step].range.start ? step : step + 1];
        end = std::max(end, work.end);
    }
    std::vector<TimeRange> windows;
    Timestamp done = doneAt[0];
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const Timestamp start = std::max(done, steps[i].range.start);
        done = std::max({start, steps[i].range.end, doneAt[i + 1]});
        windows.push_back({start, done});
    }
    return windows;
}

GpuTime::GpuTime(const Recording& recording, int device) : recording_(recording), device_(device) {
    std::vector<TimeRange> compute, communication, copies;
    std::vector<std::optional<bool>> communicates(recording.strings.size() + 1);
    for (const GpuWork& work : recording.gpuWork) {
        if (recording.tracks[work.track].device != device) continue;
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
    return busy_.ranges().empty() ? TimeRange()
                                  : TimeRange{busy_.ranges().front().start, busy_.ranges().back().end};
}

std::vector<int> busyDevices(const Recording& recording) {
    if (recording.metadata.lacksSomeKernels()) return {}; // Their idle time would be wrong.
    std::set<int> devices;
    for (std::size_t i = 0; i < recording.tracks.size(); ++i) {
        if (recording.tracks[i].kind == TrackKind::Stream && !recording.lanes[i].empty())
            devices.insert(recording.tracks[i].device);
    }
    return {devices.begin(), devices.end()};
}

std::optional<int> gpuFor(const Recording& recording, std::optional<int> wanted) {
    const std::vector<int> devices = busyDevices(recording);
    if (devices.empty()) return std::nullopt;
    return std::find(devices.begin(), devices.end(), wanted) != devices.end() ? wanted : devices.front();
}

} // namespace vramscope
