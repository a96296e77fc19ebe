#include "core/analysis/memory/moments.h"

namespace vramscope {
namespace {

/// A baseline's rows all describe the same moment.
std::size_t afterBaseline(const SpaceMemory& memory, std::size_t moment) {
    while (moment > 0 && moment < memory.events.size() &&
           memory.events[moment].action >= MemoryAction::ExistingBlock &&
           memory.events[moment].action != MemoryAction::Totals &&
           memory.events[moment].time == memory.events[moment - 1].time)
        ++moment;
    return moment;
}

} // namespace

MemoryEventId highestEventIn(const SpaceMemory& memory, TimeRange range) {
    const std::size_t first = memory.eventsBefore(range.start);
    const std::size_t last = memory.eventsBefore(range.end + 1);
    if (first >= last) return first > 0 ? MemoryEventId(first - 1) : MemoryEventId();
    return memory.pyramid.highest(memory.events, first, last);
}

std::size_t peakMomentIn(const SpaceMemory& memory, TimeRange range) {
    MemoryEventId highest = highestEventIn(memory, range);
    if (highest && memory.events[highest].action == MemoryAction::Totals &&
        range.contains(memory.events[memory.peakOfBlocks()].time))
        highest = memory.peakOfBlocks();
    return afterBaseline(memory, highest.raw());
}

std::size_t momentAt(const SpaceMemory& memory, std::optional<Timestamp> time) {
    const bool isPeak = !time || (memory.peakEvent && memory.events[memory.peakEvent].time == *time);
    return isPeak ? afterBaseline(memory, memory.peakOfBlocks().raw()) : memory.eventsBefore(*time + 1);
}

} // namespace vramscope
