#include "core/store/store.h"

#include <fmt/core.h>

#include "core/store/lane_view.h"

namespace vramscope {
namespace {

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

void Store::refuse(std::string_view noun, const char* fault) {
    throw InvalidRow(fmt::format("a {} {}", noun, fault));
}

void Store::checkOrder(const Column<Step>&, const Step& step) const {
    checkOrder<Step>(recording_.stepsOf(step.kind), step);
}

void Store::checkOrder(const Column<Stage>&, const Stage& stage) const {
    checkOrder<Stage>(recording_.stagesOf(stage.kind), stage);
}

[[gnu::flatten]] void Store::check(const Slice& slice) const {
    const Recording& r = recording_;
    if (slice.isModule() != static_cast<bool>(slice.module)) refuse<Slice>("refers to a missing module");
    if ((slice.moduleCall && !r.slices[slice.moduleCall].isModule()) ||
        (slice.parent && r.slices[slice.parent].isModule() != slice.isModule()))
        refuse<Slice>("is nested in one of another kind");
    if (!hasLane(slice.track, false, slice.lane)) refuse<Slice>("is on a missing track");
}

void Store::check(const GpuWork& work) const {
    if (!hasLane(work.track, true, work.lane)) refuse<GpuWork>("is on a missing track");
}

void Store::check(const MemoryEvent& event) const { // NOLINT(readability-convert-member-functions-to-static)
    if (event.size < 0) refuse<MemoryEvent>("has an impossible value");
}

void Store::check(const Gap& gap) const { // NOLINT(readability-convert-member-functions-to-static)
    if (gap.events < 0 || gap.events > kMaxBytes) refuse<Gap>("has an impossible value");
}

void Store::index(Id<Module>, const Module& module) {
    std::vector<Module>& modules = recording_.modules;
    if (module.id.index() == modules.size()) modules.emplace_back();
    modules[module.id.index()] = module;
}

void Store::index(TrackId, const Track&) {
    recording_.lanes.emplace_back();
}

[[gnu::flatten]] void Store::index(SliceId id, const Slice& slice) {
    Recording& r = recording_;
    laneOf(slice.track, slice.lane).append(id.index(), {slice.start, slice.end.get()}, Label(slice));
    r.sliceIndex.update(r.slices, slice);
    if (sketchesSlices_ && r.slices.size() % kPageRows == 0) LaneView::sketchLastPage(r, false);
}

void Store::index(GpuWorkId id, const GpuWork& work) {
    laneOf(work.track, work.lane).append(id.index(), {work.start, work.end}, Label(work));
    if (recording_.gpuWork.size() % kPageRows == 0) LaneView::sketchLastPage(recording_, true);
}

void Store::index(Id<Step>, const Step& step) {
    recording_.stepsByKind[static_cast<std::size_t>(step.kind)].append(step);
}

void Store::index(Id<Stage>, const Stage& stage) {
    recording_.stagesByKind[static_cast<std::size_t>(stage.kind)].append(stage);
}

void Store::index(Id<Gap>, const Gap& gap) {
    recording_.droppedEvents += gap.events;
}

void Store::index(Id<Tally>, const Tally& tally) {
    const TallySums before = recording_.tallySums.empty() ? TallySums() : recording_.tallySums.back();
    const auto plus = [](std::int64_t sum, std::int64_t more) {
        return std::min(kMaxTime, sum + std::max<std::int64_t>(0, more));
    };
    recording_.tallySums.append({plus(before.steps, tally.steps), before.time + tally.range.duration(),
                                 plus(before.cost, tally.cost)});
}

[[gnu::flatten]] void Store::addAll(MemorySpace space, std::span<const MemoryEvent> events) {
    constexpr std::size_t kAhead = 24;
    if (events.empty()) return;
    SpaceMemory& memory = memoryOf(space);
    for (std::size_t i = 0; i < events.size(); ++i) {
        if (i + kAhead < events.size()) prefetchRow<false>(&events[i + kAhead]);
        addTo(&memory, events[i]);
    }
}

void Store::index(SpaceMemory& memory, MemoryEventId id, const MemoryEvent& event) {
    memory.pyramid.update(memory.events, event);
    memory.blockEnds.update(memory.events, event);
    if (changesSegments(event.action)) memory.segmentChanges.append(id);
    if (changesPending(event.action)) memory.pendingChanges.append(id);
    if (event.action == MemoryAction::OutOfMemory) memory.ooms.append(id);
    if (event.action == MemoryAction::Retry) memory.retries += event.size;
    if (event.totals.allocated > memory.peak.allocated) memory.peakEvent = id;
    if (event.totals.allocated > memory.mostInBlocks && event.makesBlock()) {
        memory.mostInBlocks = event.totals.allocated;
        memory.fullestBlock = id;
    }
    memory.hasUnsampledTime |= event.action == MemoryAction::Totals;
    memory.peak.raiseTo(event.totals);
    // Active bytes can be unknown for a while, but are never below allocated.
    if (memory.peak.active != kUnknown)
        memory.peak.active = std::max(memory.peak.active, memory.peak.allocated);
}

[[gnu::flatten]] void Store::endSlice(SliceId slice, Timestamp end) {
    if (!slice || slice.index() >= recording_.slices.size()) refuse<Slice>("that is missing has an end");
    const Slice& row = recording_.slices.inPlace(slice.index());
    if (row.end.get() != kNever) refuse<Slice>("ends twice");
    if (end < row.start) refuse<Slice>("ends before it starts");
    extendTo(end);
    row.end.set(end);
    recording_.lanes[row.track.index()][row.lane].setEnd(slice.index(), end);
}

void Store::extendTo(Timestamp time) {
    if (time < 0 || time > kMaxTime) throw InvalidRow("a time is out of range");
    recording_.range.end = std::max(recording_.range.end, time);
}

std::uint16_t Store::freeLane(TrackId track, Timestamp start) const {
    const std::vector<Lane>& lanes = recording_.lanes[track.index()];
    const auto isBusy = [start](const Lane& lane) { return lane.end() > start; };
    const auto lane =
        static_cast<std::size_t>(std::find_if_not(lanes.begin(), lanes.end(), isBusy) - lanes.begin());
    return static_cast<std::uint16_t>(std::min(lane, kMaxLanes - 1));
}

bool Store::hasLane(TrackId track, bool isStream, std::size_t lane) const {
    return track && lane < kMaxLanes && (recording_.tracks[track].kind == TrackKind::Stream) == isStream;
}

Lane& Store::laneOf(TrackId track, std::size_t lane) {
    std::vector<Lane>& lanes = recording_.lanes[track.index()];
    if (lane >= lanes.size()) lanes.resize(lane + 1);
    return lanes[lane];
}

SpaceMemory& Store::findMemory(MemorySpace space) {
    if (!space.isValid()) throw InvalidRow("a device number is out of range");
    latestMemory_ = &recording_.memory[space];
    latestMemory_->space = space;
    return *latestMemory_;
}

} // namespace vramscope
