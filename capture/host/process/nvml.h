#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/notice_codes.h"
#include "core/store/tables/device_counters.h"

namespace vramscope {

/// NVIDIA's management library, if the machine has it. Safe to use from any thread.
class Nvml {
public:
    struct Device {
        std::string name;
        std::int64_t total = 0;
        std::int64_t used = 0; // By all processes, without what the driver sets aside.
        std::string uuid;
    };

    struct Answer {
        Device device;
        std::optional<NoticeCode> problem; // Why the device has no figures.
    };

    static const Nvml& instance();

    /// Why NVML cannot be used at all, or nothing.
    std::optional<NoticeCode> problem() const { return problem_; }
    /// By UUID, because CUDA_VISIBLE_DEVICES makes the job's numbers differ from NVML's.
    Answer device(const std::string& uuid) const;
    std::vector<Answer> devices() const;
    /// Any figure that the device lacks is kUnknown, and is not asked for again. The time is left at 0.
    DeviceCounters counters(const std::string& uuid) const;
    /// On one device, or on all. In a container, the ids may be the host's.
    std::map<pid_t, std::int64_t> bytesByProcess(const std::optional<std::string>& uuid = {}) const;

private:
    Nvml();

    /// Null if there is no such device.
    void* handleOf(const std::string& uuid) const;

    struct CounterState {
        unsigned unsupported = 0; // A bit for each question.
        unsigned samples = 0;
        std::array<void*, 2> activity{}; // GPM's two latest samples.
    };
    void readActivity(void* handle, CounterState& state, DeviceCounters& counters) const;

    void* library_ = nullptr;
    std::optional<NoticeCode> problem_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, void*> handles_; // By UUID. Looking one up can take long.
    mutable std::mutex counterMutex_;
    mutable std::map<std::string, CounterState> counterStates_;
};

} // namespace vramscope
