// What the Python worker can be asked to find out about a PyTorch job.
#pragma once

#include "capture/agent/python/worker.h"

namespace vramscope::agent::tasks {

enum : python_worker::Tasks {
    kCheckFrames = python_worker::kLastTurn << 1,
    kVersions = kCheckFrames << 1, // And the rank.
    kCudaBaseline = kCheckFrames << 2,
    kCudaCounters = kCheckFrames << 3, // Retries, and the allocator's settings.
    kCudaSettings = kCheckFrames << 4, // Even if that takes a snapshot.
    kWalkHeap = kCheckFrames << 5,
    kCpuBaseline = kCheckFrames << 6,   // It uses what the latest walk found.
    kNameModules = kCheckFrames << 7,   // It too uses what the latest walk found.
    kNameNewcomers = kCheckFrames << 8, // Those that the host has asked about. It needs no walk.
    kCensus = kCheckFrames << 9,
    kPinnedTotals = kCheckFrames << 10,
    kWatchCollector = kCheckFrames << 11,
    kLeaveCollector = kCheckFrames << 12,
    kLineOrigins = kCheckFrames << 13,
    kCompareOptimizers = kCheckFrames << 14,
    kThreadNames = kCheckFrames << 15,
    kMeasureHeap = kCheckFrames << 16,
};

} // namespace vramscope::agent::tasks
