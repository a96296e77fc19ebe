#include "core/ingest/crop.h"

#include <unordered_map>

#include "core/store/memory_state.h"
#include "core/store/segment_set.h"
#include "core/store/store.h"

namespace vramscope {
namespace {

class Cropper {
public:
    Cropper(const Recording& source, TimeRange range)
        : source_(source),
          range_(range),
          firstSlice_(source.slicesBefore(range.start)),
          lastSlice_(source.slicesBefore(range.end + 1)) {}

    RecordingPtr run() {
        store_.metadata() = source_.metadata;
        if (auto& start = store_.metadata().startUnixNs) *start += range_.start;
        for (const std::string& text : source_.strings) store_.add(text);
        for (const StackNode& node : source_.stacks) store_.add(node);
        for (const Module& module : source_.modules) store_.add(module);
        for (const Track& track : source_.tracks) store_.add(track);
        copySlices();
        copyGpuWork();
        for (const auto& [device, memory] : source_.memory) copyMemory(device, memory);
        for (Step step : source_.steps()) {
            if (!range_.contains(step.range.start) || !range_.contains(step.range.end)) continue;
            store_.add(Step{shift(step.range), step.kind, true});
        }
        for (const Phase& phase : source_.phases) {
            if (range_.overlap(phase.range) > 0) store_.add(Phase{shift(phase.range), phase.kind});
        }
        for (const Gap& gap : source_.gaps) {
            if (gap.range.start <= range_.end && gap.range.end >= range_.start)
                store_.add(Gap{shift(gap.range), gap.events});
        }
        for (const Marker& marker : source_.markers) {
            if (range_.contains(marker.time)) store_.add(Marker{shift(marker.time), marker.name});
        }
        store_.extendTo(range_.duration());
        return store_.snapshot();
    }

private:
    Timestamp shift(Timestamp time) const {
        return std::clamp(time, range_.start, range_.end) - range_.start;
    }
    TimeRange shift(TimeRange range) const { return {shift(range.start), shift(range.end)}; }
    SliceId shift(SliceId id) const {
        return id && id.index() >= firstSlice_ && id.index() < lastSlice_ ? SliceId(id.index() - firstSlice_)
                                                                          : SliceId();
    }

    void copySlices() {
        for (std::size_t i = firstSlice_; i < lastSlice_; ++i) {
            Slice slice = source_.slices[i];
            slice.start = shift(slice.start);
            for (SliceId* link : {&slice.parent, &slice.moduleCall, &slice.forward}) *link = shift(*link);
            store_.endSlice(store_.add(slice), shift(source_.rangeOf(SliceId(i)).end));
        }
    }

    void copyGpuWork() {
        for (GpuWork work : source_.gpuWork) {
            if (!range_.contains(work.launched != kUnknown ? work.launched : work.start)) continue;
            // The GPU runs behind the CPU, so this may reach beyond the range.
            const Duration duration = work.end - work.start;
            work.start = std::max<Timestamp>(0, work.start - range_.start);
            work.end = work.start + duration;
            if (work.launched != kUnknown) work.launched = shift(work.launched);
            work.op = shift(work.op);
            store_.add(work);
        }
    }

    void copyMemory(int device, const DeviceMemory& memory) {
        const std::size_t first = memory.eventsBefore(range_.start);
        const std::size_t last = memory.eventsBefore(range_.end + 1);
        const std::unordered_map<std::size_t, MemoryEventId> existing = writeBaseline(device, memory, first);
        const std::size_t written = first == 0 ? 0 : store_.current().memory.at(device).events.size();
        for (std::size_t i = first; i < last; ++i) {
            MemoryEvent event = memory.events[i];
            event.time = shift(event.time);
            event.op = shift(event.op);
            if (event.origin && event.origin.index() >= first) {
                event.origin = MemoryEventId(event.origin.index() - first + written);
            } else if (event.origin) {
                const auto found = existing.find(event.origin.index());
                event.origin = found != existing.end() ? found->second : MemoryEventId();
            }
            store_.add(device, event);
        }
        for (const DeviceUsage& usage : memory.usage) {
            if (usage.time <= range_.end) store_.add(device, DeviceUsage{shift(usage.time), usage.used});
        }
    }

    /// Describes the state after `count` events. Returns the new row of each live block, by its old index.
    std::unordered_map<std::size_t, MemoryEventId> writeBaseline(int device, const DeviceMemory& memory,
                                                                 std::size_t count) {
        std::unordered_map<std::size_t, MemoryEventId> existing;
        if (count == 0) return existing;
        const auto write = [&](MemoryEvent event, MemoryAction action) {
            event.time = 0;
            event.totals = memory.events[count - 1].totals;
            event.op = {};
            event.origin = {};
            event.action = action;
            return store_.add(device, event);
        };
        write({}, MemoryAction::Baseline);
        for (const MemoryEventId id : blocksAliveAt(memory, count))
            existing[id.index()] = write(memory.events[id], MemoryAction::ExistingBlock);
        for (const MemoryEventId id : blocksPendingAt(memory, count))
            write(memory.events[id], MemoryAction::ExistingPending);
        for (const Segment& segment : layoutAt(memory, count).segments)
            write(segment.row, asExisting(segment.row.action));
        return existing;
    }

    const Recording& source_;
    TimeRange range_;
    std::size_t firstSlice_, lastSlice_;
    Store store_;
};

} // namespace

RecordingPtr crop(const Recording& source, TimeRange range) {
    return Cropper(source, range).run();
}

} // namespace vramscope
