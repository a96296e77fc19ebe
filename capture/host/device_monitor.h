#pragma once

#include <map>
#include <vector>

#include "capture/host/periodic_task.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Samples NVML for the devices that a job uses. NVML can be slow, so that happens on another thread.
class DeviceMonitor {
public:
    DeviceMonitor();

    /// Adds the samples taken since the last call. `origin` is the recording's start on the agent's clock.
    void update(RecordingBuilder& builder, std::int64_t origin);

private:
    struct Sample {
        int device;
        std::int64_t time, total, used;
    };

    void sample();

    std::mutex mutex_;
    std::map<int, std::string> uuids_;
    std::vector<Sample> samples_;
    std::string problem_;
    PeriodicTask task_; // Last, so that it stops first.
};

} // namespace vramscope
