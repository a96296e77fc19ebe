#include "capture/host/session/device_monitor.h"

#include <utility>

#include "capture/host/decode/space_of.h"
#include "capture/host/decode/uuid.h"
#include "capture/host/process/nvml.h"
#include "core/base/text.h"
#include "core/store/metadata.h"

namespace vramscope {

DeviceMonitor::DeviceMonitor() : task_(std::chrono::milliseconds(200), [this] { sample(); }) {}

void DeviceMonitor::sample() {
    std::unique_lock lock(mutex_);
    const std::map<std::int64_t, std::string> watched = watched_;
    lock.unlock();
    for (const auto& [device, uuid] : watched) {
        const Nvml::Answer answer = Nvml::instance().device(uuid);
        DeviceCounters counters = Nvml::instance().counters(uuid);
        lock.lock();
        // The time is taken under the lock, so that the samples of two threads stay in order.
        const std::int64_t time = counters.time = protocol::now();
        if (counters.busy != kUnknown || counters.power != kUnknown || counters.clock != kUnknown)
            counters_.emplace_back(device, counters);
        if (!answer.problem) {
            samples_.push_back({device, time, answer.device.total, answer.device.used});
        } else {
            problem_ = {*answer.problem, spaceKey(cuda(device))};
        }
        lock.unlock();
    }
}

std::vector<ShareOfMemory> DeviceMonitor::sharesOf(const ProcessInfo& job) {
    std::unique_lock lock(mutex_);
    const std::map<std::int64_t, std::string> watched = watched_;
    lock.unlock();
    std::vector<ShareOfMemory> shares;
    for (const auto& [device, uuid] : watched) {
        const Nvml::Answer answer = Nvml::instance().device(uuid);
        if (answer.problem) continue;
        shares.push_back({cuda(device), ShareKind::Capacity, answer.device.total});
        shares.push_back({cuda(device), ShareKind::Used, answer.device.used});
        const std::map<pid_t, std::int64_t> users = Nvml::instance().bytesByProcess(uuid);
        // In a container, NVML's ids may be the host's. Then any of them could be the job.
        if (!users.contains(job.pid)) continue;
        for (const auto& [pid, bytes] : users) {
            const auto process = pid != job.pid ? inspectProcess(pid) : std::nullopt;
            // Arguments can hold secrets, and recordings are passed around.
            const std::string program = process ? process->command.substr(0, process->command.find(' ')) : "";
            shares.push_back({cuda(device), pid == job.pid ? ShareKind::OwnProcess : ShareKind::OtherProcess,
                              bytes, pid, std::string(fileNameOf(program))});
        }
    }
    return shares;
}

void DeviceMonitor::watchUsedDevices() {
    const std::lock_guard lock(mutex_);
    for (const auto& [device, uuid] : uuids_) {
        if (used_.contains(device)) watched_[device] = uuid;
    }
}

void DeviceMonitor::sampleNow() {
    watchUsedDevices();
    sample();
}

void DeviceMonitor::observe(const protocol::Record& record) {
    if (const auto memory = record.as<protocol::Memory>()) {
        if (!spaceOf(*memory).isHost() && memory->address != 0) used_.insert(memory->device);
    } else if (const auto device = record.as<protocol::Device>()) {
        uuids_[static_cast<std::int16_t>(device->index)] = formatUuid(device->uuid);
    }
}

void DeviceMonitor::takeSamples(const std::function<void(const protocol::Record&)>& sink) {
    watchUsedDevices();
    const std::lock_guard lock(mutex_);
    // With time 0, a record does not move the clock past those that are still in the ring.
    for (const protocol::Usage& sample : std::exchange(samples_, {}))
        sink({protocol::Kind::Usage, 0, 0, protocol::bytesOf(sample)});
    for (const auto& [device, row] : std::exchange(counters_, {}))
        sink({protocol::Kind::Counters, 0, 0,
              std::string(protocol::bytesOf(protocol::Counters{device})).append(protocol::bytesOf(row))});
    if (!problem_) return;
    sink({protocol::Kind::Notice, 0, 0,
          protocol::noticeBody(protocol::Notice::Nvml, std::exchange(problem_, {}))});
}

} // namespace vramscope
