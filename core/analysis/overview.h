// The few facts that lead the window and every report.
#pragma once

#include "core/analysis/why_missing.h"
#include "core/store/recording.h"

namespace vramscope {

/// The GPU with the highest peak, or else the CPU.
std::optional<int> mainDevice(const Recording& recording);

/// What the device holds beyond this job's PyTorch cache: CUDA contexts, libraries, other processes.
/// From the last NVML sample at or before `time`, so it is an estimate.
std::optional<std::int64_t> bytesOutsideTorch(const DeviceMemory& memory, Timestamp time);

/// The median over all samples.
std::optional<std::int64_t> typicalBytesOutsideTorch(const DeviceMemory& memory);

/// All that is missing, estimated or repaired.
std::vector<std::string> warningsOf(const Recording& recording);

struct Headline {
    std::string label, value, explanation;
    bool isAlarming = false;
};

/// With `recentOnly`, averages cover the latest steps, which keeps them quick and current in a live capture.
std::vector<Headline> headlinesOf(const Recording& recording, std::optional<int> device,
                                  bool recentOnly = false);

/// "41233 python train.py"
std::string titleOf(const Recording& recording);

/// The end of `range`, with about `most` events in it, or all of it.
TimeRange latestPartOf(const Recording& recording, TimeRange range, std::size_t most);

} // namespace vramscope
