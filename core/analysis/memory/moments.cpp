#include "core/analysis/memory/moments.h"

#include "core/analysis/overview.h"
#include "core/store/memory_state.h"

namespace vramscope {
namespace {

/// A baseline's rows all describe the same moment.
std::size_t afterBaseline(const DeviceMemory& memory, std::size_t moment) {
    while (moment > 0 && moment < memory.events.size() &&
           memory.events[moment].action >= MemoryAction::ExistingBlock &&
           memory.events[moment].time == memory.events[moment - 1].time)
        ++moment;
    return moment;
}

} // namespace

MemoryEventId highestEventIn(const DeviceMemory& memory, TimeRange range) {
    const std::size_t first = memory.eventsBefore(range.start);
    const std::size_t last = memory.eventsBefore(range.end + 1);
    if (first >= last) return first > 0 ? MemoryEventId(first - 1) : MemoryEventId();
    return memory.pyramid.highest(memory.events, first, last);
}

std::size_t peakMomentIn(const DeviceMemory& memory, TimeRange range) {
    return afterBaseline(memory, highestEventIn(memory, range).raw());
}

std::size_t momentAt(const DeviceMemory& memory, std::optional<Timestamp> time) {
    const bool isPeak = !time || (memory.peakEvent && memory.events[memory.peakEvent].time == *time);
    return isPeak ? afterBaseline(memory, memory.peakEvent.raw()) : memory.eventsBefore(*time + 1);
}

std::string whyNoBlocks(const Recording& recording, std::optional<int> device) {
    if (!device) return whyNoMemory(recording);
    if (recording.metadata.hasLifetimes) return {};
    return "This file does not list single blocks. Attach vramscope to the job, or dump a snapshot after "
           "torch.cuda.memory._record_memory_history().";
}

std::string whyNoSegments(const Recording& recording, std::optional<int> device) {
    if (!device) return whyNoMemory(recording);
    if (*device == kCpu)
        return "CPU memory has no caching allocator. Record a job that uses a GPU, and choose that device.";
    if (knowsSegments(recording.memory.at(*device))) return {};
    return "This recording does not list the allocator's segments. Attach vramscope to a PyTorch job, or "
           "open a "
           "snapshot from torch.cuda.memory._dump_snapshot().";
}

std::string whyNoStacks(const Recording& recording) {
    if (!recording.stacks.empty()) return {};
    const std::string& format = recording.metadata.sourceFormat;
    return format == "trace" ? "This trace has no stacks. Profile with with_stack=True."
           : format == "snapshot"
               ? "This snapshot has no stacks. Call torch.cuda.memory._record_memory_history() "
                 "with its default options early in the job."
               : "This recording has no stacks. Attach vramscope at --level operators.";
}

} // namespace vramscope
