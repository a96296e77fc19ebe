#include "core/store/store.h"

#include "core/store/lane_view.h"

namespace vramscope {
namespace {

void require(bool condition, const char* what) {
    if (!condition) throw InvalidRow(what);
}

template <class Row, class Table>
bool isNoneOrIn(Id<Row> id, const Table& table) {
    return !id || id.index() < table.size();
}

bool isByteCount(std::int64_t bytes) {
    return bytes >= kUnknown && bytes <= Store::kMaxBytes;
}

bool changesSegments(MemoryAction action) {
    return (action >= MemoryAction::SegmentAlloc && action <= MemoryAction::SegmentUnmap) ||
           action == MemoryAction::ExistingSegment || action == MemoryAction::ExistingMapping ||
           action == MemoryAction::Baseline;
}

bool changesPending(MemoryAction action) {
    return action == MemoryAction::FreeRequested || action == MemoryAction::FreeCompleted ||
           action == MemoryAction::ExistingPending || action == MemoryAction::Baseline;
}

} // namespace

void Store::pageFrom(std::shared_ptr<const Archive> archive, std::size_t keptBytes) {
    archive_ = std::move(archive);
    bytesToKeep_ = keptBytes;
}

template <class Row>
Id<Row> Store::append(PagedColumn<Row>& rows, const Row& row, PagedTable table, int device) {
    if (rows.size() % kPageRows != 0) return rows.append(row);
    require(rows.size() < kMaxRows, "there are too many events");
    if (rows.isPaged()) {
        rows.release([&](std::size_t page) { return archive_->holds(table, device, page); },
                     [archive = archive_, device](std::size_t page, std::span<Row> target) {
                         archive->read(device, page, target);
                     });
    } else if (archive_ && bytesToKeep_ < kPageRows * sizeof row) {
        rows.startPaging();
    } else if (archive_) {
        bytesToKeep_ -= kPageRows * sizeof row;
    }
    return rows.append(row);
}

StringId Store::add(std::string text) {
    return recording_.strings.append(std::move(text));
}

StackId Store::add(const StackNode& node) {
    const Recording& r = recording_;
    require(isNoneOrIn(node.parent, r.stacks) && isNoneOrIn(node.file, r.strings) &&
                isNoneOrIn(node.function, r.strings),
            "a stack refers to a missing row");
    return recording_.stacks.append(node);
}

void Store::add(const Module& module) {
    Recording& r = recording_;
    require(module.id && module.id.index() <= r.modules.size() && isNoneOrIn(module.className, r.strings) &&
                isNoneOrIn(module.path, r.strings) && isNoneOrIn(module.rootClassName, r.strings),
            "a module refers to a missing row");
    r.moduleUpdates.append(module);
    if (module.id.index() == r.modules.size()) r.modules.emplace_back();
    r.modules[module.id.index()] = module;
}

TrackId Store::add(const Track& track) {
    require(track.kind < TrackKind::Count && isNoneOrIn(track.name, recording_.strings),
            "a track is malformed");
    recording_.lanes.emplace_back();
    return recording_.tracks.append(track);
}

SliceId Store::add(const Slice& slice) {
    Recording& r = recording_;
    require(slice.kind < SliceKind::Count && isNoneOrIn(slice.name, r.strings) &&
                isNoneOrIn(slice.inputs, r.strings) && isNoneOrIn(slice.stack, r.stacks) &&
                isNoneOrIn(slice.parent, r.slices) && isNoneOrIn(slice.moduleCall, r.slices) &&
                isNoneOrIn(slice.forward, r.slices),
            "a slice refers to a missing row");
    require(slice.isModule() ? slice.module && slice.module.index() < r.modules.size() : !slice.module,
            "a slice refers to a missing module");
    require((!slice.moduleCall || r.slices[slice.moduleCall].isModule()) &&
                (!slice.parent || r.slices[slice.parent].isModule() == slice.isModule()),
            "a slice is nested in one of another kind");
    require(r.slices.empty() || r.slices.back().start <= slice.start, "slices are out of order");
    extendTo(slice.start);
    Lane& lane = laneOf(slice.track, false, slice.lane);
    const SliceId id = append(r.slices, slice, PagedTable::Slices);
    r.slices.inPlace(id.index()).end.set(kNever);
    lane.append(id.index(), {slice.start, kNever}, Label(slice));
    r.sliceIndex.update(r.slices, slice);
    if (r.slices.size() % kPageRows == 0) LaneView::sketchLastPage(r, false);
    return id;
}

void Store::endSlice(SliceId slice, Timestamp end) {
    require(slice && isNoneOrIn(slice, recording_.slices), "the end of a missing slice");
    const Slice& row = recording_.slices.inPlace(slice.index());
    require(row.end.get() == kNever, "a slice ends twice");
    extendTo({row.start, end});
    row.end.set(end);
    recording_.lanes[row.track.index()][row.lane].setEnd(slice.index(), end);
}

GpuWorkId Store::add(const GpuWork& work) {
    Recording& r = recording_;
    require(work.kind < GpuWorkKind::Count && isNoneOrIn(work.name, r.strings) &&
                isNoneOrIn(work.op, r.slices) && isNoneOrIn(work.stack, r.stacks),
            "GPU work refers to a missing row");
    require(isByteCount(work.bytes) && work.occupancy >= kUnknown && work.launched >= kUnknown &&
                work.launched <= kMaxTime,
            "GPU work is malformed");
    extendTo({work.start, work.end});
    Lane& lane = laneOf(work.track, true, work.lane);
    const GpuWorkId id = append(r.gpuWork, work, PagedTable::GpuWork);
    lane.append(id.index(), {work.start, work.end}, Label(work));
    if (r.gpuWork.size() % kPageRows == 0) LaneView::sketchLastPage(r, true);
    return id;
}

MemoryEventId Store::add(int device, const MemoryEvent& event) {
    DeviceMemory& memory = memoryOf(device);
    const MemoryTotals& totals = event.totals;
    require(event.action < MemoryAction::Count && event.category < MemoryCategory::Count &&
                isNoneOrIn(event.stack, recording_.stacks) && isNoneOrIn(event.op, recording_.slices) &&
                isNoneOrIn(event.origin, memory.events),
            "a memory event refers to a missing row");
    require(event.size >= 0 && isByteCount(event.size) && isByteCount(event.requested) &&
                isByteCount(totals.allocated) && isByteCount(totals.active) && isByteCount(totals.reserved) &&
                isByteCount(totals.requested),
            "a memory event has an impossible size");
    require(memory.events.empty() || memory.events.back().time <= event.time,
            "memory events are out of order");
    extendTo(event.time);

    const MemoryEventId id = append(memory.events, event, PagedTable::Memory, device);
    memory.pyramid.update(memory.events, event);
    memory.blockEnds.update(memory.events, event);
    if (changesSegments(event.action)) memory.segmentChanges.append(id);
    if (changesPending(event.action)) memory.pendingChanges.append(id);
    if (event.action == MemoryAction::OutOfMemory) memory.ooms.append(id);
    if (event.action == MemoryAction::Retry) memory.retries += event.size;
    if (totals.allocated > memory.peak.allocated) memory.peakEvent = id;
    memory.peak.raiseTo(totals);
    return id;
}

void Store::add(int device, const DeviceUsage& usage) {
    Column<DeviceUsage>& samples = memoryOf(device).usage;
    require(isByteCount(usage.used) && (samples.empty() || samples.back().time <= usage.time),
            "a device sample is malformed");
    extendTo(usage.time);
    samples.append(usage);
}

void Store::add(const Step& step) {
    require(step.kind < StepKind::Count, "a step is of an unknown kind");
    Column<Step>& steps = recording_.stepsByKind[static_cast<std::size_t>(step.kind)];
    require(steps.empty() || steps.back().range.end <= step.range.start, "steps overlap");
    extendTo(step.range);
    steps.append(step);
    recording_.stepCandidates.append(step);
}

void Store::add(const Phase& phase) {
    require(phase.kind < PhaseKind::Count, "a phase is of an unknown kind");
    require(recording_.phases.empty() || recording_.phases.back().range.end <= phase.range.start,
            "phases overlap");
    extendTo(phase.range);
    recording_.phases.append(phase);
}

void Store::add(const Gap& gap) {
    require(gap.events >= 0 && gap.events <= kMaxBytes, "a gap has an impossible size");
    extendTo(gap.range);
    recording_.gaps.append(gap);
    recording_.droppedEvents += gap.events;
}

void Store::add(const Marker& marker) {
    require(isNoneOrIn(marker.name, recording_.strings), "a marker refers to a missing row");
    extendTo(marker.time);
    recording_.markers.append(marker);
}

void Store::extendTo(Timestamp time) {
    require(time >= 0 && time <= kMaxTime, "a time is out of range");
    recording_.range.end = std::max(recording_.range.end, time);
}

void Store::extendTo(TimeRange range) {
    require(range.start >= 0 && range.start <= range.end, "an interval ends before it starts");
    extendTo(range.end);
}

std::uint16_t Store::freeLane(TrackId track, Timestamp start) const {
    const std::vector<Lane>& lanes = recording_.lanes[track.index()];
    const auto isBusy = [start](const Lane& lane) { return lane.end() > start; };
    const auto lane =
        static_cast<std::size_t>(std::find_if_not(lanes.begin(), lanes.end(), isBusy) - lanes.begin());
    return static_cast<std::uint16_t>(std::min(lane, kMaxLanes - 1));
}

Lane& Store::laneOf(TrackId track, bool isStream, std::size_t lane) {
    require(track && isNoneOrIn(track, recording_.tracks) && lane < kMaxLanes &&
                (recording_.tracks[track].kind == TrackKind::Stream) == isStream,
            "an event is on a missing track");
    std::vector<Lane>& lanes = recording_.lanes[track.index()];
    if (lane >= lanes.size()) lanes.resize(lane + 1);
    return lanes[lane];
}

DeviceMemory& Store::memoryOf(int device) {
    require(device >= kCpu && device < kMaxDevices, "a device number is out of range");
    return recording_.memory[device];
}

} // namespace vramscope
