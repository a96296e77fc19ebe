#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "core/store/block_ends.h"
#include "core/store/lane.h"
#include "core/store/metadata.h"
#include "core/store/slice_index.h"

namespace vramscope {

struct DeviceMemory {
    MemoryEvents events;
    Column<DeviceUsage> usage;

    // Indexes, which the store derives.
    BlockEnds blockEnds;
    Column<MemoryEventId> segmentChanges, pendingChanges; // Each includes the Baseline events.
    Column<MemoryEventId> ooms;
    Pyramid pyramid;
    MemoryTotals peak;
    MemoryEventId peakEvent; // The first to reach peak.allocated.
    std::int64_t retries = 0;

    /// The event that freed the block made by `origin`, if any.
    MemoryEventId endOf(MemoryEventId origin) const;
    /// Its index, or more than any index if there is none. Quick enough to ask of every event.
    std::size_t endIndexOf(std::size_t origin) const { return blockEnds.of(origin).index(); }
    /// The number of events before `time`.
    std::size_t eventsBefore(Timestamp time) const { return pyramid.countBefore(events, time); }
    /// All unknown before the first event.
    MemoryTotals totalsAt(Timestamp time) const;
    /// For drawing. All unknown outside the recording, which lasts until `end`.
    std::vector<TotalsExtent> sample(Edges edges, Timestamp end) const {
        return pyramid.sample(events, edges, end);
    }
};

/// A read-only state of a recording. Copies are cheap, and stay valid while a capture goes on.
struct Recording {
    Metadata metadata;
    TimeRange range;
    bool isLive = false;

    Column<std::string> strings;
    Column<StackNode> stacks;
    Column<Module> moduleUpdates;
    Column<Track> tracks;
    PagedColumn<Slice> slices;
    PagedColumn<GpuWork> gpuWork;
    std::map<int, DeviceMemory> memory;
    Column<Step> stepCandidates;
    Column<Phase> phases;
    Column<Gap> gaps;
    Column<Marker> markers;

    // Indexes, which the store derives.
    std::vector<Module> modules;
    std::vector<std::vector<Lane>> lanes; // By track.
    std::shared_ptr<Shelf> laneSketches = std::make_shared<Shelf>(Shelf::Kind::Sketches);
    SliceIndex sliceIndex;
    std::array<Column<Step>, static_cast<std::size_t>(StepKind::Count)> stepsByKind;
    std::int64_t droppedEvents = 0;

    /// Empty for none.
    std::string_view text(StringId id) const {
        return id ? std::string_view(strings[id]) : std::string_view();
    }
    /// A slice that is still running ends with the recording.
    TimeRange rangeOf(SliceId slice) const {
        const Slice& row = slices.inPlace(slice.index());
        return {row.start, std::min(row.end.get(), range.end)};
    }
    /// The number of slices that start before `time`.
    std::size_t slicesBefore(Timestamp time) const { return sliceIndex.countBefore(slices, time); }
    std::size_t operatorCount() const { return sliceIndex.operatorCount(); }
    SliceId operatorAt(std::size_t number) const { return sliceIndex.operatorAt(slices, number); }
    /// The number of operators that start before `time`.
    std::size_t operatorsBefore(Timestamp time) const {
        return sliceIndex.operatorsAmong(slices, slicesBefore(time));
    }
    /// Those of the best kind that it has.
    const Column<Step>& steps() const;
    const Column<Step>& stepsOf(StepKind kind) const { return stepsByKind[static_cast<std::size_t>(kind)]; }
    std::size_t eventCount() const;
    /// Whether `events` are too many for an analysis that holds something for each.
    bool areTooMany(std::size_t events) const;
    bool hasTooMuchGpuWork() const { return areTooMany(gpuWork.size()); }
    DeviceInfo deviceInfo(int device) const;
    std::string noticeOn(const std::string& topic) const;
};

using RecordingPtr = std::shared_ptr<const Recording>;

} // namespace vramscope
