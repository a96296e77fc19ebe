#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "core/store/metadata.h"
#include "core/store/pyramid.h"

namespace vramscope {

struct DeviceMemory {
    Column<MemoryEvent> events;
    Column<DeviceUsage> usage;

    // Indexes, which the store derives.
    Column<LateValue<MemoryEventId>> blockEnds;           // An event that makes no block is its own end.
    Column<MemoryEventId> segmentChanges, pendingChanges; // Each includes the Baseline events.
    Column<MemoryEventId> ooms;
    Pyramid pyramid;
    MemoryTotals peak;
    MemoryEventId peakEvent; // The first to reach peak.allocated.
    std::int64_t retries = 0;

    /// The event that freed the block made by `origin`, if any.
    MemoryEventId endOf(MemoryEventId origin) const;
    /// Its index, or more than any index if there is none. Quick enough to ask of every event.
    std::size_t endIndexOf(std::size_t origin) const { return blockEnds[origin].get().index(); }
    /// The number of events before `time`.
    std::size_t eventsBefore(Timestamp time, std::size_t atLeast = 0) const;
    /// All unknown before the first event.
    MemoryTotals totalsAt(Timestamp time) const;
};

/// Each lane lists its slices, or for a stream its GPU work, by index and in order of time.
using Lane = Column<std::uint32_t>;

/// A read-only state of a recording. Copies are cheap, and stay valid while a capture goes on.
struct Recording {
    Metadata metadata;
    TimeRange range;

    Column<std::string> strings;
    Column<StackNode> stacks;
    Column<Module> moduleUpdates;
    Column<Track> tracks;
    Column<Slice> slices;
    Column<LateValue<Timestamp>> sliceEnds; // kNever while running.
    Column<GpuWork> gpuWork;
    std::map<int, DeviceMemory> memory;
    Column<Step> stepCandidates;
    Column<Phase> phases;
    Column<Gap> gaps;
    Column<Marker> markers;

    // Indexes, which the store derives.
    std::vector<Module> modules;
    std::vector<std::vector<Lane>> lanes; // By track.
    Column<SliceId> operators;
    std::array<Column<Step>, static_cast<std::size_t>(StepKind::Count)> stepsByKind;
    std::int64_t droppedEvents = 0;

    /// Empty for none.
    std::string_view text(StringId id) const {
        return id ? std::string_view(strings[id]) : std::string_view();
    }
    /// A slice that is still running ends with the recording.
    TimeRange rangeOf(SliceId slice) const {
        return {slices[slice].start, std::min(sliceEnds[slice.index()].get(), range.end)};
    }
    /// The number of slices that start before `time`.
    std::size_t slicesBefore(Timestamp time) const;
    /// The number of operators that start before `time`.
    std::size_t operatorsBefore(Timestamp time) const;
    const Column<Step>& steps() const;
    std::size_t eventCount() const;
    DeviceInfo deviceInfo(int device) const;
    std::string noticeOn(const std::string& topic) const;
};

using RecordingPtr = std::shared_ptr<const Recording>;

} // namespace vramscope
