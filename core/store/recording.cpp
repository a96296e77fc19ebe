#include "core/store/recording.h"

#include "core/base/budget.h"

namespace vramscope {

MemoryEventId SpaceMemory::endOf(MemoryEventId origin) const {
    const MemoryEventId end = blockEnds.of(origin.index());
    return end != origin && end.index() < events.size() ? end : MemoryEventId();
}

MemoryTotals SpaceMemory::totalsAt(Timestamp time) const {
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
    std::size_t count = 0;
    forEachTable([&]<class Row>(TableOf<Row> table) {
        if constexpr (table.kHoldsEvents)
            forEachPartOf<Row>([&count](MemorySpace, const auto& part) { count += part.size(); });
    });
    return count;
}

bool Recording::areTooMany(std::size_t events) const {
    return events > budget::eventsAtOnce(isLive);
}

DeviceInfo Recording::deviceInfo(MemorySpace space) const {
    const auto found = metadata.devices.find(space);
    return found != metadata.devices.end() ? found->second : DeviceInfo();
}

} // namespace vramscope
