#include "capture/host/device_monitor.h"

#include <utility>

#include "capture/host/nvml.h"
#include "capture/protocol/records.h"

namespace vramscope {

DeviceMonitor::DeviceMonitor() : task_(std::chrono::milliseconds(200), [this] { sample(); }) {}

void DeviceMonitor::sample() {
    std::unique_lock lock(mutex_);
    const std::map<int, std::string> uuids = uuids_;
    lock.unlock();
    for (const auto& [device, uuid] : uuids) {
        const Nvml& nvml = Nvml::instance();
        const auto found = nvml.device(uuid);
        const std::int64_t time = protocol::now();
        lock.lock();
        if (found) {
            samples_.push_back({device, time, found->total, found->used});
        } else {
            problem_ = nvml.problem().empty() ? "NVML does not know the UUID of " + deviceLabel(device)
                                              : nvml.problem();
        }
        lock.unlock();
    }
}

void DeviceMonitor::update(RecordingBuilder& builder, std::int64_t origin) {
    const Recording& recording = builder.store().current();
    const std::lock_guard lock(mutex_);
    for (const auto& [device, info] : recording.metadata.devices) {
        if (!info.uuid.empty() && recording.memory.contains(device)) uuids_[device] = info.uuid;
    }
    for (const Sample& sample : std::exchange(samples_, {})) {
        builder.metadata().devices[sample.device].capacity = sample.total;
        builder.store().add(sample.device,
                            DeviceUsage{std::max<Timestamp>(0, sample.time - origin), sample.used});
    }
    if (!problem_.empty()) builder.setNotice("nvml", "Memory outside PyTorch is unknown: " + problem_ + ".");
}

} // namespace vramscope
