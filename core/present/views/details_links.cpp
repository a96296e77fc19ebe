// Finds the events that belong with one.
#include "core/analysis/memory/categories.h"
#include "core/analysis/memory/site_finder.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/source_lines.h"
#include "core/base/text.h"
#include "core/present/views/details.h"
#include "core/present/words/labels.h"

namespace vramscope {
namespace {

constexpr std::size_t kListed = 4; // Of each kind of link.

bool isInside(const Recording& recording, SliceId op, SliceId outer) {
    if (!op) return false;
    const Slice& container = recording.slices[outer];
    // Backward runs on threads of its own, but belongs to the range too.
    if (container.kind == SliceKind::Range || container.kind == SliceKind::PythonCall) {
        const Slice& slice = chargedSlice(recording, op);
        return slice.forward ||
               recording.tracks[slice.track].thread() == recording.tracks[container.track].thread();
    }
    SliceId id = container.isModule() ? recording.slices[op].moduleCall : op;
    while (id && id != outer) id = recording.slices[id].parent;
    return id == outer;
}

std::vector<Fact> describeLinks(const Recording& recording, const Links& links) {
    std::vector<Fact> facts;
    Duration gpuTime = 0;
    for (std::size_t i = 0; i < links.gpuWork.size(); ++i) {
        const GpuWork& work = recording.gpuWork[links.gpuWork[i]];
        gpuTime += work.end - work.start;
        if (i >= kListed) continue;
        facts.push_back(
            {"Launched",
             formatDuration(work.end - work.start) + " · " + shortKernelName(recording.text(work.name)),
             links.gpuWork[i]});
    }
    if (links.gpuWork.size() > 1) {
        facts.push_back({"Launched in all",
                         formatDuration(gpuTime) + " in " + formatCount(std::ssize(links.gpuWork), "call")});
    }

    std::vector<MemoryEventRef> largest = links.allocations;
    const auto sizeOf = [&recording](const MemoryEventRef& ref) {
        return recording.memory.at(ref.space).events[ref.event].size;
    };
    std::stable_sort(largest.begin(), largest.end(),
                     [&](const auto& a, const auto& b) { return sizeOf(a) > sizeOf(b); });
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < largest.size(); ++i) {
        const MemoryEventRef& ref = largest[i];
        bytes += sizeOf(ref);
        if (i >= kListed) continue;
        facts.push_back({"Allocated",
                         formatBytes(sizeOf(ref)) + " on " + spaceLabel(recording, ref.space) + ", " +
                             lifetimeLabel(recording, ref),
                         ref});
    }
    if (largest.size() > 1)
        facts.push_back(
            {"Allocated in all", formatBytes(bytes) + " in " + formatCount(std::ssize(largest), "block")});
    return facts;
}

void addArrows(Links& links, const Recording& recording, SliceId id) {
    constexpr std::size_t kMost = 24; // More would hide what they point at.
    if (links.gpuWork.size() <= kMost) {
        for (const GpuWorkId work : links.gpuWork) {
            for (const Arrow& arrow : arrowsTo(recording, work)) links.arrows.push_back(arrow);
        }
    }
    if (!recording.slices[id].isOperator()) return;
    if (const SliceId forward = chargedSlice(recording, id).forward) {
        links.arrows.push_back({forward, id, recording.rangeOf(forward).end});
        return;
    }
    const std::vector<SliceId> nodes = backwardOf(recording, id);
    for (std::size_t i = 0; i < std::min(kMost, nodes.size()); ++i) {
        links.arrows.push_back({id, nodes[i], recording.rangeOf(id).end});
        if (i < kListed) links.facts.push_back({"Backward", sliceName(recording, nodes[i]), nodes[i]});
    }
}

Links linksOfSlice(const Recording& recording, SliceId slice) {
    Links links;
    const TimeRange range = recording.rangeOf(slice);
    const bool isLaunch = recording.slices[slice].kind == SliceKind::RuntimeCall;
    forEachGpuWorkLaunchedIn(recording, range, [&](GpuWorkId id, const GpuWork& work) {
        if (isLaunch ? work.launched == range.start : isInside(recording, work.op, slice))
            links.gpuWork.push_back(id);
    });
    std::sort(links.gpuWork.begin(), links.gpuWork.end());
    for (const auto& [space, memory] : recording.memory) {
        for (std::size_t i = memory.eventsBefore(range.start);
             i < memory.events.size() && memory.events[i].time <= range.end; ++i) {
            const MemoryEvent& event = memory.events[i];
            if (event.action == MemoryAction::Alloc && isInside(recording, event.op, slice)) {
                links.allocations.push_back({space, MemoryEventId(i)});
            }
        }
    }
    links.facts = describeLinks(recording, links);
    addArrows(links, recording, slice);
    return links;
}

Links linksOfMemoryEvent(const Recording& recording, const MemoryEventRef& ref) {
    const SpaceMemory& memory = recording.memory.at(ref.space);
    const MemoryEvent& event = memory.events[ref.event];
    Links links{event.op};
    if (!event.makesBlock() || !recording.metadata.hasLifetimes) return links;
    if (event.category == MemoryCategory::Unknown)
        links.facts.push_back({"Category", categoryLabel(Categoriser(recording, memory).of(ref.event))});
    if (const MemoryEventId end = memory.endOf(ref.event))
        links.facts.push_back(
            {"Freed at", momentLabel(recording, memory.events[end].time), MemoryEventRef{ref.space, end}});
    const bool hasStream = !ref.space.isHost() && event.requested != kUnknown;
    links.facts.push_back(
        {"Address", formatAddress(event.address) + (hasStream ? ", " + streamLabel(event.stream) : "")});
    return links;
}

} // namespace

Links linksOf(const Recording& recording, const Selection& selection, const std::string& sourceFolder) {
    Links links;
    if (const auto* slice = std::get_if<SliceId>(&selection)) links = linksOfSlice(recording, *slice);
    if (const auto* work = std::get_if<GpuWorkId>(&selection))
        links = {.op = recording.gpuWork[*work].op, .arrows = arrowsTo(recording, *work)};
    if (const auto* ref = std::get_if<MemoryEventRef>(&selection))
        links = linksOfMemoryEvent(recording, *ref);
    constexpr std::size_t kMostLines = 24;
    const Description description = describe(recording, selection);
    for (StackId stack : {description.forwardStack, description.stack}) {
        for (; stack && links.sourceLines.size() < kMostLines; stack = recording.stacks[stack].parent) {
            if (!isLibraryFrame(recording, recording.stacks[stack]))
                links.sourceLines[stack] = sourceLineOf(recording, recording.stacks[stack], sourceFolder);
        }
    }
    return links;
}

} // namespace vramscope
