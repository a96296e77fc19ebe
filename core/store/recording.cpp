#include "core/store/recording.h"

#include "core/store/budget.h"

namespace vramscope {

MemoryEventId DeviceMemory::endOf(MemoryEventId origin) const {
    const MemoryEventId end = blockEnds.of(origin.index());
    return end != origin && end.index() < events.size() ? end : MemoryEventId();
}

MemoryTotals DeviceMemory::totalsAt(Timestamp time) const {
    const std::size_t count = eventsBefore(time + 1);
    return count == 0 ? MemoryTotals() : events[count - 1].totals;
}

const Column<Step>& Recording::steps() const {
    if (metadata.stepKind) return stepsOf(*metadata.stepKind);
    for (const Column<Step>& candidates : stepsByKind) {
        if (!candidates.empty()) return candidates;
    }
    return stepsByKind.front();
}

std::size_t Recording::eventCount() const {
    std::size_t count = slices.size() + gpuWork.size();
    for (const auto& [device, history] : memory) count += history.events.size();
    return count;
}

bool Recording::areTooMany(std::size_t events) const {
    return events > budget::eventsAtOnce(isLive);
}

DeviceInfo Recording::deviceInfo(int device) const {
    const auto found = metadata.devices.find(device);
    return found != metadata.devices.end() ? found->second : DeviceInfo();
}

std::string Recording::noticeOn(const std::string& topic) const {
    const auto found = metadata.notices.find(topic);
    return found != metadata.notices.end() ? found->second : std::string();
}

} // namespace vramscope
