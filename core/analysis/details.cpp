#include "core/analysis/details.h"

#include "core/analysis/flops/formulas.h"
#include "core/analysis/gpu_activity.h"
#include "core/analysis/labels.h"
#include "core/analysis/memory/categories.h"
#include "core/analysis/memory/site_finder.h"
#include "core/analysis/source_lines.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

std::string contextAt(const Recording& recording, Timestamp time) {
    std::string context;
    if (const auto phase = phaseAt(recording, time)) context = std::string(phaseLabel(*phase)) + " · ";
    if (const auto step = stepAt(recording, time)) context += "step " + std::to_string(*step + 1) + " · ";
    return context + "at " + momentLabel(recording, time);
}

std::string triple(const std::array<std::int32_t, 3>& sizes) {
    return std::to_string(sizes[0]) + " × " + std::to_string(sizes[1]) + " × " + std::to_string(sizes[2]);
}

/// Autograd's wrapper starts before its node is known, so the node inside it speaks for it.
Slice chargedSlice(const Recording& recording, SliceId op) {
    const Slice& slice = recording.slices[op];
    if (slice.kind != SliceKind::Operator || slice.forward) return slice;
    const std::vector<Lane>& lanes = recording.lanes[slice.track.index()];
    if (std::size_t{slice.lane} + 1 >= lanes.size()) return slice;
    const LaneView below(recording, slice.track, slice.lane + 1);
    const std::size_t next = below.firstAfter(op.index());
    if (next == below.size()) return slice;
    const Slice& child = recording.slices[below.rowAt(next)];
    return child.parent == op && child.kind == SliceKind::BackwardNode ? child : slice;
}

void addOrigin(Description& description, const Recording& recording, SliceId op) {
    const Slice& slice = chargedSlice(recording, op);
    if (slice.moduleCall)
        description.facts.push_back({"Module", sliceLabel(recording, slice.moduleCall), slice.moduleCall});
    if (!slice.forward) return;
    description.facts.push_back({"Forward", sliceLabel(recording, slice.forward), slice.forward});
    description.forwardStack = recording.slices[slice.forward].stack;
}

void addOperator(Description& description, const Recording& recording, SliceId op) {
    description.facts.push_back(
        {"Operator", op ? sliceLabel(recording, op) : "none", op ? Selection(op) : Selection()});
    if (op) addOrigin(description, recording, op);
}

std::string lifetimeOf(const Recording& recording, const MemoryEventRef& ref) {
    if (!recording.metadata.hasLifetimes) return "lifetime unknown";
    const DeviceMemory& memory = recording.memory.at(ref.device);
    const MemoryEventId origin = ref.event;
    const MemoryEventId end = memory.endOf(origin);
    if (!end) return "still alive";
    const bool isExact = memory.events[origin].action == MemoryAction::Alloc &&
                         memory.events[end].action != MemoryAction::Vanished;
    return isExact ? "alive for " + spanLabel(recording, memory.events[end].time - memory.events[origin].time)
                   : "lifetime unknown";
}

Description describeSlice(const Recording& recording, SliceId id) {
    const Slice& slice = recording.slices[id];
    Description description{
        sliceLabel(recording, id), contextAt(recording, slice.start), {}, recording.rangeOf(id), slice.stack};
    if (recording.metadata.hasTime)
        description.facts.push_back({"CPU time", formatDuration(description.range.duration())});
    if (slice.inputs) description.facts.push_back({"Inputs", std::string(recording.text(slice.inputs))});
    if (const auto flops = flopsOf(recording.text(slice.name), recording.text(slice.inputs)))
        description.facts.push_back({"Work", formatFlops(flops->count)});
    if (slice.isModule()) description.facts.push_back({"Class", std::string(recording.text(slice.name))});
    if (slice.parent)
        description.facts.push_back({"Inside", sliceLabel(recording, slice.parent), slice.parent});
    addOrigin(description, recording, id);
    return description;
}

Description describeGpuWork(const Recording& recording, GpuWorkId id) {
    const GpuWork& work = recording.gpuWork[id];
    Description description{
        shortKernelName(recording.text(work.name)),
        contextAt(recording, work.launched != kUnknown ? work.launched : work.start),
        {{"GPU time", formatDuration(work.end - work.start)}, {"On", trackLabel(recording, work.track)}},
        {work.start, work.end},
        work.stack};
    if (description.title != recording.text(work.name)) description.fullTitle = recording.text(work.name);
    if (work.grid[0] != 0) {
        description.facts.push_back({"Grid", triple(work.grid)});
        description.facts.push_back({"Block", triple(work.block)});
        if (work.occupancy != kUnknown)
            description.facts.push_back({"Occupancy", "≈ " + std::to_string(work.occupancy) + " %"});
    } else if (work.kind != GpuWorkKind::Kernel && work.bytes != kUnknown) {
        description.facts.push_back({"Size", formatBytes(work.bytes)});
    }
    if (work.graph != 0) description.facts.push_back({"CUDA graph", std::to_string(work.graph)});
    addOperator(description, recording, work.op);
    return description;
}

Description describeMemoryEvent(const Recording& recording, const MemoryEventRef& ref) {
    constexpr std::array<const char*, static_cast<std::size_t>(MemoryAction::Count)> kTitles{
        "Allocation",
        "Free",
        "Free, held back by another stream",
        "Completed free",
        "New segment",
        "Released segment",
        "Mapped segment",
        "Unmapped segment",
        "Out of memory",
        "Allocation retry",
        "Existing block",
        "Existing block, freed but in use",
        "Existing segment",
        "Block freed in a gap",
        "Baseline",
        "Existing expandable segment",
        "Change of category",
        "Change of category"};
    const DeviceMemory& memory = recording.memory.at(ref.device);
    const MemoryEvent& event = memory.events[ref.event];
    Description description{
        kTitles[static_cast<std::size_t>(event.action)] + (" on " + deviceLabel(ref.device)),
        contextAt(recording, event.time),
        {},
        {event.time, event.time},
        event.stack};
    if (const BlockStack origin = stackOfBlock(recording, event); origin.isOfForward && !event.op) {
        description.forwardStack = origin.stack;
        description.stack = {};
    }
    std::vector<Fact>& facts = description.facts;
    if (event.action == MemoryAction::OutOfMemory) {
        facts.push_back({"Requested", formatBytes(event.size)});
        if (event.address != 0)
            facts.push_back({"Free on the device", formatBytes(static_cast<std::int64_t>(event.address))});
    } else if (event.action == MemoryAction::Retry) {
        facts.push_back({"Retries", formatCount(event.size)});
    } else if (event.action != MemoryAction::Baseline) {
        facts.push_back({"Size", formatBytes(event.size) +
                                     (event.makesBlock() ? ", " + lifetimeOf(recording, ref) : "")});
    }
    if (event.origin) {
        facts.push_back({"Block from", momentLabel(recording, memory.events[event.origin].time),
                         MemoryEventRef{ref.device, event.origin}});
    }
    if (event.requested != kUnknown && event.requested != event.size && event.makesBlock())
        facts.push_back({"Requested", formatCount(event.requested, "byte")});
    if (event.category != MemoryCategory::Unknown)
        facts.push_back({"Category", categoryLabel(event.category)});
    if (event.totals.allocated != kUnknown)
        facts.push_back({"Device allocated", formatBytes(event.totals.allocated)});
    if (event.totals.reserved != kUnknown)
        facts.push_back({"Device reserved", formatBytes(event.totals.reserved)});
    if (recording.metadata.hasOperators) addOperator(description, recording, event.op);
    return description;
}

bool isInside(const Recording& recording, SliceId op, SliceId outer) {
    if (!op) return false;
    const Slice& container = recording.slices[outer];
    // Backward runs on threads of its own, but belongs to the range too.
    if (container.kind == SliceKind::Range || container.kind == SliceKind::PythonCall) {
        const Slice& slice = chargedSlice(recording, op);
        return slice.forward ||
               recording.tracks[slice.track].number == recording.tracks[container.track].number;
    }
    SliceId id = container.isModule() ? recording.slices[op].moduleCall : op;
    while (id && id != outer) id = recording.slices[id].parent;
    return id == outer;
}

std::vector<Fact> describeLinks(const Recording& recording, const Links& links) {
    constexpr std::size_t kListed = 4;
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
        return recording.memory.at(ref.device).events[ref.event].size;
    };
    std::stable_sort(largest.begin(), largest.end(),
                     [&](const auto& a, const auto& b) { return sizeOf(a) > sizeOf(b); });
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < largest.size(); ++i) {
        const MemoryEventRef& ref = largest[i];
        bytes += sizeOf(ref);
        if (i >= kListed) continue;
        facts.push_back(
            {"Allocated",
             formatBytes(sizeOf(ref)) + " on " + deviceLabel(ref.device) + ", " + lifetimeOf(recording, ref),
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
        if (i < 4) links.facts.push_back({"Backward", sliceLabel(recording, nodes[i]), nodes[i]});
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
    for (const auto& [device, memory] : recording.memory) {
        for (std::size_t i = memory.eventsBefore(range.start);
             i < memory.events.size() && memory.events[i].time <= range.end; ++i) {
            const MemoryEvent& event = memory.events[i];
            if (event.action == MemoryAction::Alloc && isInside(recording, event.op, slice)) {
                links.allocations.push_back({device, MemoryEventId(i)});
            }
        }
    }
    links.facts = describeLinks(recording, links);
    addArrows(links, recording, slice);
    return links;
}

Links linksOfMemoryEvent(const Recording& recording, const MemoryEventRef& ref) {
    const DeviceMemory& memory = recording.memory.at(ref.device);
    const MemoryEvent& event = memory.events[ref.event];
    Links links{event.op};
    if (!event.makesBlock() || !recording.metadata.hasLifetimes) return links;
    if (event.category == MemoryCategory::Unknown)
        links.facts.push_back({"Category", categoryLabel(Categoriser(recording, memory).of(ref.event))});
    if (const MemoryEventId end = memory.endOf(ref.event))
        links.facts.push_back(
            {"Freed at", momentLabel(recording, memory.events[end].time), MemoryEventRef{ref.device, end}});
    const bool hasStream = ref.device != kCpu && event.requested != kUnknown;
    links.facts.push_back(
        {"Address", formatAddress(event.address) + (hasStream ? ", " + streamLabel(event.stream) : "")});
    return links;
}

} // namespace

Description describe(const Recording& recording, const Selection& selection) {
    if (const auto* slice = std::get_if<SliceId>(&selection)) return describeSlice(recording, *slice);
    if (const auto* work = std::get_if<GpuWorkId>(&selection)) return describeGpuWork(recording, *work);
    if (const auto* event = std::get_if<MemoryEventRef>(&selection))
        return describeMemoryEvent(recording, *event);
    return {};
}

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
