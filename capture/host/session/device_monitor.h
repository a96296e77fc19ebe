#pragma once

#include <map>
#include <set>
#include <vector>

#include "capture/host/process/host_memory.h"
#include "capture/host/process/processes.h"
#include "capture/host/session/periodic_task.h"
#include "capture/protocol/packed_notice.h"
#include "capture/protocol/ring.h"
#include "core/store/tables/device_counters.h"

namespace vramscope {

/// Samples NVML for the devices that a job uses. NVML can be slow, so that happens on another thread.
class DeviceMonitor {
public:
    DeviceMonitor();

    /// Learns the devices from the agent's records.
    void observe(const protocol::Record& record);
    /// For a capture that may end before its first sample.
    void sampleNow();
    /// Gives the samples since the last call, as records.
    void takeSamples(const std::function<void(const protocol::Record&)>& sink);
    /// Starts on the devices that the records so far have shown in use.
    void watchUsedDevices();
    /// Who uses how much of those devices now. Any thread may ask.
    std::vector<ShareOfMemory> sharesOf(const ProcessInfo& job);

private:
    void sample();

    std::map<std::int64_t, std::string> uuids_;
    std::set<std::int64_t> used_;

    std::mutex mutex_; // For the next four.
    std::map<std::int64_t, std::string> watched_;
    std::vector<protocol::Usage> samples_;
    std::vector<std::pair<std::int64_t, DeviceCounters>> counters_;
    protocol::PackedNotice problem_;
    PeriodicTask task_; // Last, so that it stops first.
};

} // namespace vramscope
