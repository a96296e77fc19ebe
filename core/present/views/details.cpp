#include "core/present/views/details.h"

#include "core/analysis/flops/formulas.h"
#include "core/analysis/memory/site_finder.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope {
namespace {

std::string contextAt(const Recording& recording, Timestamp time) {
    std::string context;
    if (const auto phase = phaseAt(recording, time)) context = std::string(phaseLabel(*phase)) + " · ";
    if (const auto stage = stageAt(recording, time))
        context.insert(0, std::string(stageLabel(*stage)) + " · ");
    if (const auto step = stepAt(recording, time))
        context += "step " + std::to_string(stepNumber(recording, *step)) + " · ";
    return context + "at " + momentLabel(recording, time);
}

std::string triple(const std::array<std::int32_t, 3>& sizes) {
    return std::to_string(sizes[0]) + " × " + std::to_string(sizes[1]) + " × " + std::to_string(sizes[2]);
}

void addOrigin(Description& description, const Recording& recording, SliceId op) {
    const Slice& slice = chargedSlice(recording, op);
    if (slice.moduleCall)
        description.facts.push_back({"Module", sliceName(recording, slice.moduleCall), slice.moduleCall});
    if (!slice.forward) return;
    description.facts.push_back({"Forward", sliceName(recording, slice.forward), slice.forward});
    description.forwardStack = recording.slices[slice.forward].stack;
}

void addOperator(Description& description, const Recording& recording, SliceId op) {
    description.facts.push_back(
        {"Operator", op ? sliceName(recording, op) : "none", op ? Selection(op) : Selection()});
    if (op) addOrigin(description, recording, op);
}

Description describeSlice(const Recording& recording, SliceId id) {
    const Slice& slice = recording.slices[id];
    Description description{
        sliceName(recording, id), contextAt(recording, slice.start), {}, recording.rangeOf(id), slice.stack};
    if (recording.metadata.hasTime)
        description.facts.push_back({"CPU time", formatDuration(description.range.duration())});
    if (slice.inputs) description.facts.push_back({"Inputs", std::string(recording.text(slice.inputs))});
    if (const auto flops = flopsOf(recording.text(slice.name), recording.text(slice.inputs)))
        description.facts.push_back({"Work", formatFlops(flops->count)});
    if (slice.isModule()) description.facts.push_back({"Class", std::string(recording.text(slice.name))});
    if (slice.parent)
        description.facts.push_back({"Inside", sliceName(recording, slice.parent), slice.parent});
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
    if (work.capturedOp)
        description.facts.push_back({"Captured from", std::string(recording.text(work.capturedOp))});
    if (work.capturedStack) description.stack = work.capturedStack;
    if (work.isPageable) description.facts.push_back({"Host memory", "pageable"});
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
        "Change of category",
        "Block from an unsampled step",
        "Totals of unsampled steps"};
    const SpaceMemory& memory = recording.memory.at(ref.space);
    const MemoryEvent& event = memory.events[ref.event];
    Description description{
        kTitles[static_cast<std::size_t>(event.action)] + (" on " + spaceLabel(recording, ref.space)),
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
        if (event.freeOnDevice() != 0)
            facts.push_back(
                {"Free on the device", formatBytes(static_cast<std::int64_t>(event.freeOnDevice()))});
    } else if (event.action == MemoryAction::Retry) {
        facts.push_back({"Retries", formatCount(event.size)});
    } else if (event.action != MemoryAction::Baseline && event.action != MemoryAction::Totals) {
        facts.push_back({"Size", formatBytes(event.size) +
                                     (event.makesBlock() ? ", " + lifetimeLabel(recording, ref) : "")});
    }
    if (event.origin) {
        facts.push_back({"Block from", momentLabel(recording, memory.events[event.origin].time),
                         MemoryEventRef{ref.space, event.origin}});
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

} // namespace

Description describe(const Recording& recording, const Selection& selection) {
    if (const auto* slice = std::get_if<SliceId>(&selection)) return describeSlice(recording, *slice);
    if (const auto* work = std::get_if<GpuWorkId>(&selection)) return describeGpuWork(recording, *work);
    if (const auto* event = std::get_if<MemoryEventRef>(&selection))
        return describeMemoryEvent(recording, *event);
    return {};
}

} // namespace vramscope
