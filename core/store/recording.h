#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "core/store/index/block_ends.h"
#include "core/store/index/lane.h"
#include "core/store/index/slice_index.h"
#include "core/store/metadata.h"
#include "core/store/tables/each_table.h"

namespace vramscope {

struct SpaceMemory : SpaceTables {
    MemorySpace space;

    // Indexes, which the store derives.
    BlockEnds blockEnds;
    Column<MemoryEventId> segmentChanges, pendingChanges; // Each includes the Baseline events.
    Column<MemoryEventId> ooms;
    Pyramid pyramid;
    MemoryTotals peak;
    MemoryEventId peakEvent; // The first to reach peak.allocated.
    std::int64_t retries = 0;
    bool hasUnsampledTime = false;
    MemoryEventId fullestBlock; // The first to reach `mostInBlocks`, of the events that make a block.
    std::int64_t mostInBlocks = kUnknown;

    /// The peak, or under a budget the highest of the moments whose blocks are all known.
    MemoryEventId peakOfBlocks() const { return hasUnsampledTime && fullestBlock ? fullestBlock : peakEvent; }

    /// The event that freed the block made by `origin`, if any.
    MemoryEventId endOf(MemoryEventId origin) const;
    /// The index of endOf(origin), or more than any index if the block is never freed. It is quick enough to
    /// ask of every event.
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

/// Of a tally and all before it.
struct TallySums {
    std::int64_t steps = 0;
    Duration time = 0, cost = 0;
};

/// A read-only state of a recording. Copies are cheap, and stay valid while a capture goes on.
struct Recording : Tables {
    Metadata metadata;
    TimeRange range;
    bool isLive = false;

    std::map<MemorySpace, SpaceMemory> memory;

    // Indexes, which the store derives.
    std::vector<Module> modules;
    std::vector<std::vector<Lane>> lanes; // By track.
    std::shared_ptr<SharedCache> laneSketches = std::make_shared<SharedCache>(SharedCache::Kind::Sketches);
    SliceIndex sliceIndex;
    std::array<Column<Step>, static_cast<std::size_t>(StepKind::Count)> stepsByKind;
    std::array<Column<Stage>, kStageKinds> stagesByKind;
    std::int64_t droppedEvents = 0;
    Column<TallySums> tallySums;

    /// Whether a budget has left some time out.
    bool isSampled() const { return !tallies.empty(); }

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
    /// The steps of the best kind that the recording has. StepKind gives the ranking.
    const Column<Step>& steps() const;
    const Column<Step>& stepsOf(StepKind kind) const { return stepsByKind[static_cast<std::size_t>(kind)]; }
    const Column<Stage>& stagesOf(StageKind kind) const {
        return stagesByKind[static_cast<std::size_t>(kind)];
    }
    std::size_t eventCount() const;
    /// Whether `events` exceed the memory budget of an analysis that keeps some data for each event.
    bool areTooMany(std::size_t events) const;
    bool hasTooMuchGpuWork() const { return areTooMany(gpuWork.size()); }
    DeviceInfo deviceInfo(MemorySpace space) const;
    /// Steps and phases are the first process's, and say nothing of another's memory.
    bool hasStepsFor(MemorySpace space) const { return space.process == 0; }

    /// The table of `Row`, which is empty if it is that of a space that the recording lacks.
    template <class Row>
    const typename TableOf<Row>::Storage& rows(MemorySpace space = {}) const {
        if constexpr (TableOf<Row>::kIsPerSpace) {
            static const SpaceTables kNone;
            const auto found = memory.find(space);
            return (found != memory.end() ? found->second : kNone).*TableOf<Row>::kMember;
        } else {
            return this->*TableOf<Row>::kMember;
        }
    }
    /// Calls `visit(space, rows)` for each space's table of `Row`, or once for a table that all share.
    template <class Row, class Visit>
    void forEachPartOf(const Visit& visit) const {
        if constexpr (TableOf<Row>::kIsPerSpace) {
            for (const auto& [space, tables] : memory) visit(space, rows<Row>(space));
        } else {
            visit(MemorySpace(), rows<Row>());
        }
    }
    /// The row as it stands at the end of the recording, where what is still running ends too.
    template <class Row>
    Row finished(Row row) const {
        forEachField(row, [this]<class F>(F each) {
            if constexpr (F::kRole == Role::LateEnd) each.value.set(std::min(each.value.get(), range.end));
        });
        return row;
    }
};

using RecordingPtr = std::shared_ptr<const Recording>;

} // namespace vramscope
