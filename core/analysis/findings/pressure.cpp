#include "core/analysis/findings/pressure.h"

#include "core/analysis/labels.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/segment_map.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

constexpr std::int64_t kMiB = 1 << 20;

template <class Test>
MemoryEventId firstEvent(const DeviceMemory& memory, const Test& test) {
    for (std::size_t i = 0; i < memory.events.size(); ++i) {
        if (test(memory.events[i])) return MemoryEventId(i);
    }
    return {};
}

const char* remedyFor(std::string_view category) {
    if (category == categoryLabel(MemoryCategory::Activation))
        return "To lower it, use activation checkpointing, or smaller batches with gradient accumulation.";
    if (category == categoryLabel(MemoryCategory::OptimizerState))
        return "To lower it, shard the optimizer's state or keep it in fewer bits.";
    if (category == categoryLabel(MemoryCategory::Parameter) ||
        category == categoryLabel(MemoryCategory::Gradient))
        return "To lower it, shard the model or use a lower precision.";
    if (category == categoryLabel(MemoryCategory::Temporary))
        return "To lower it, fuse the operators that make the temporaries, or run them on parts of their "
               "input.";
    return "To lower it, start with the largest holder.";
}

} // namespace

std::optional<Finding> findRetries(Examination& examination) {
    const DeviceMemory& memory = examination.memory;
    const bool isCounted = examination.recording.deviceInfo(examination.device).countsRetries;
    // PyTorch counts a retry for each OOM too.
    std::int64_t retries = memory.retries - std::ssize(memory.ooms);
    const auto& settings = examination.recording.metadata.allocator;
    if (isCounted ? retries <= 0 : settings && settings->garbageCollectionThreshold > 0) return std::nullopt;
    std::vector<Flush> flushes;
    if (const WhatIf* whatIf = examination.whatIf()) flushes = whatIf->workload().flushes;
    std::erase_if(flushes, [](const Flush& flush) { return flush.endsInOom; });
    if (!isCounted) retries = std::ssize(flushes);
    if (retries == 0) return std::nullopt;

    const MemoryEventId first =
        !flushes.empty() ? flushes[0].firstRelease : firstEvent(memory, [](const MemoryEvent& event) {
            return event.action == MemoryAction::Retry;
        });
    Finding finding = examination.start(FindingKind::Retries, "Allocation retries", first);
    finding.message = deviceLabel(examination.device) + " was full " +
                      (retries == 1 ? "once" : formatCount(retries) + " times") +
                      ", so the allocator waited for the GPU, gave back its cache and tried again. That "
                      "costs time, and an OOM is near.";
    if (!isCounted)
        finding.details.emplace_back(
            "The file has no counter, so this counts the releases that a request set off.");
    if (!flushes.empty()) {
        finding.time = std::max<Timestamp>(0, finding.time - 1);
        finding.details.push_back("The first time, at " + momentLabel(examination.recording, finding.time) +
                                  ", it gave back " + formatBytes(flushes[0].bytes) + ".");
        finding.isInSegments = true;
    }
    finding.figures = {{"retries", retries}};
    examination.recommendSetting(
        finding, "Lower the peak, or pad batches to a few sizes so that cached blocks fit again.");
    return finding;
}

std::optional<Finding> findIdleReserve(Examination& examination) {
    const DeviceMemory& memory = examination.memory;
    const std::int64_t reserved = memory.peak.reserved;
    const std::int64_t idle = reserved - std::max(memory.peak.active, memory.peak.allocated);
    // An OOM's own finding says where the idle bytes were.
    if (idle < std::max(reserved / 4, 128 * kMiB) || !memory.ooms.empty()) return std::nullopt;
    const MemoryEventId highest = firstEvent(
        memory, [reserved](const MemoryEvent& event) { return event.totals.reserved == reserved; });
    Finding finding = examination.start(FindingKind::Reserved, "Reserved far above allocated", highest);
    finding.message = "PyTorch reserved " + formatBytes(reserved) + " on " + deviceLabel(examination.device) +
                      ", though tensors " + (hasHistory(memory) ? "never held more than " : "held only ") +
                      formatBytes(memory.peak.allocated) + ": " + shareOf(idle, reserved) +
                      " of it lay idle.";
    const SegmentMap map = segmentMapAt(memory, momentAt(memory, finding.time));
    std::int64_t pooled = 0;
    for (const SegmentGroup& group : map.groups) pooled += group.pool != 0 ? group.free : 0;
    if (pooled > 0)
        finding.details.push_back(formatBytes(pooled) +
                                  " of the free bytes were in private pools, which keep them.");
    if (map.pinned > 0)
        finding.details.push_back(formatBytes(map.pinned) +
                                  " were in large segments that small blocks pinned.");
    if (memory.events[0].totals.reserved == reserved)
        finding.details.emplace_back(
            "It was reserved before the recording began, perhaps for an earlier and higher peak.");
    finding.isInSegments = !map.groups.empty();
    finding.figures = {{"reserved_bytes", reserved}, {"allocated_bytes", memory.peak.allocated}};
    examination.recommendSetting(finding,
                                 "It does no harm unless something else needs the device. If so, call "
                                 "torch.cuda.empty_cache() after the largest step.");
    return finding;
}

std::optional<Finding> findHeldFrees(Examination& examination) {
    const DeviceMemory& memory = examination.memory;
    MemoryEventId worst;
    std::int64_t held = std::max(memory.peak.allocated / 20, 16 * kMiB) - 1;
    for (const MemoryEventId id : memory.pendingChanges) {
        const MemoryTotals& totals = memory.events[id].totals;
        if (totals.active - totals.allocated <= held) continue;
        held = totals.active - totals.allocated;
        worst = id;
    }
    if (!worst) return std::nullopt;
    Finding finding = examination.start(FindingKind::HeldFrees, "Frees held back", worst);
    finding.message = "Up to " + formatBytes(held) + " on " + deviceLabel(examination.device) +
                      " were freed but could not be reused, because another stream still used them.";
    if (memory.peak.active > memory.peak.allocated)
        finding.message +=
            " That raised the peak by " + formatBytes(memory.peak.active - memory.peak.allocated) + ".";
    finding.holders = holdersOf(
        examination.sites,
        blocksPendingAt(memory, std::max<std::size_t>(worst.raw(), momentAt(memory, finding.time))));
    finding.holders.resize(std::min<std::size_t>(3, finding.holders.size()));
    if (!finding.holders.empty()) {
        finding.details.push_back("Chiefly " + listOf(finding.holders) + ".");
        finding.site = finding.holders[0].site;
        finding.subject = finding.holders[0].largest;
    }
    finding.isInSegments = true;
    finding.figures = {{"held_bytes", held}};
    finding.remedy =
        "In place of record_stream(), keep the tensor until its own stream has waited for the other. With "
        "FSDP, set limit_all_gathers=True; with NCCL before PyTorch 2.8, TORCH_NCCL_AVOID_RECORD_STREAMS=1.";
    return finding;
}

std::optional<Finding> explainPeak(Examination& examination) {
    const Recording& recording = examination.recording;
    const DeviceMemory& memory = examination.memory;
    if (memory.peak.allocated <= 0 || !recording.metadata.hasLifetimes) return std::nullopt;
    const std::size_t moment = momentAt(memory, std::nullopt);
    Finding finding = examination.start(FindingKind::Peak, "Peak", memory.peakEvent);
    const auto phase = phaseAt(recording, finding.time);
    const auto step = stepAt(recording, finding.time);
    const bool isEstimate = examination.device == kCpu && !recording.noticeOn(notice::kCpuEstimate).empty();
    finding.message = "Tensors held " + std::string(isEstimate ? "about " : "") +
                      formatBytes(memory.peak.allocated) + " on " + deviceLabel(examination.device) +
                      (phase ? std::string(" in ") + phaseLabel(*phase) : "") +
                      (step ? (phase ? " of step " : " in step ") + std::to_string(*step + 1) : "");
    finding.holders = examination.largestHoldersAt(moment);
    const auto named = std::find_if(finding.holders.begin(), finding.holders.end(),
                                    [](const Holder& holder) { return bool(holder.site.frame); });
    if (named != finding.holders.end()) {
        finding.message +=
            ", " + shareOf(named->bytes, memory.peak.allocated) + " of it from " + named->site.label;
        finding.site = named->site;
        finding.subject = named->largest;
    }
    finding.message += ".";
    if (!finding.holders.empty())
        finding.details.push_back("Largest holders: " + listOf(finding.holders) + ".");

    BlockGrouper grouper(recording, memory, GroupBy::Category);
    const std::vector<Holder>& categories = finding.categories = holdersAt(grouper, moment);
    std::vector<std::string> parts;
    for (const Holder& category : categories)
        parts.push_back(formatBytes(category.bytes) + " " + category.site.label);
    if (!parts.empty()) finding.details.push_back("By category: " + joined(parts, ", ") + ".");
    finding.remedy = remedyFor(categories.empty() ? "" : categories[0].site.label);
    finding.figures = {{"allocated_bytes", memory.peak.allocated}};
    return finding;
}

} // namespace vramscope
