// What the GPUs did in a range of time.
#pragma once

#include <functional>
#include <set>

#include "core/analysis/query/spread.h"
#include "core/store/recording.h"

namespace vramscope {

using GpuWorkVisitor = std::function<void(GpuWorkId, const GpuWork&)>;

void forEachGpuWorkRunningIn(const Recording& recording, TimeRange range, const GpuWorkVisitor& visit);
void forEachGpuWorkLaunchedIn(const Recording& recording, TimeRange range, const GpuWorkVisitor& visit);

struct KernelTotals {
    StringId name;
    GpuWorkKind kind = GpuWorkKind::Kernel;
    std::int64_t calls = 0;
    Duration total = 0;
    GpuWorkId longest;
    Spread spread;
    std::optional<double> occupancy; // In per cent, weighted by time.
};

/// By name, the most time first. Work that overlaps the range counts whole.
std::vector<KernelTotals> kernelTotals(const Recording& recording, TimeRange range,
                                       bool byGridAndBlockToo = false);

/// By device: the time in `range` in which any kernel, copy or memset ran.
std::map<MemorySpace, Duration> gpuBusyTime(const Recording& recording, TimeRange range);

/// The product's name, or empty. ROCm numbers a GPU one way for its kernels and another for its name, but a
/// machine's GPUs are nearly always alike.
std::string gpuNameAmong(const Recording& recording, const std::set<MemorySpace>& gpus);

} // namespace vramscope
