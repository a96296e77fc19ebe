#include "core/analysis/allocator/what_if.h"

#include <charconv>

#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/torch/alloc_conf.h"

namespace vramscope {
namespace {

using TieBreak = AllocatorModel::TieBreak;

struct Slot {
    AllocatorModel::BlockId block = 0;
    std::optional<std::uint32_t> heldAt; // The model's flushes when it was held back.
};

/// The tie-breaks to try, the likeliest first. Since 2.13, PyTorch prefers the oldest segment. Before, it
/// preferred the lowest address, and newer segments mostly have lower addresses.
std::array<TieBreak, 3> tieBreaksOf(const Metadata& metadata) {
    int major = 0;
    int minor = 0;
    if (const auto version = metadata.versions.find("torch"); version != metadata.versions.end()) {
        const char* end = version->second.data() + version->second.size();
        const char* dot = std::from_chars(version->second.data(), end, major).ptr;
        if (dot != end) std::from_chars(dot + 1, end, minor);
    }
    if (metadata.eventsNamePools || std::pair(major, minor) >= std::pair(2, 13))
        return {TieBreak::OldestSegment, TieBreak::NewestSegment, TieBreak::RecordedAddress};
    return {TieBreak::NewestSegment, TieBreak::RecordedAddress, TieBreak::OldestSegment};
}

/// A job can turn expandable segments on after it has stated its settings.
AllocatorSettings settingsInUse(const Metadata& metadata, const SpaceMemory& memory) {
    AllocatorSettings settings = metadata.allocator.value_or(AllocatorSettings());
    int balance = 0;
    for (const MemoryEventId id : memory.segmentChanges)
        balance += memory.events[id].action == MemoryAction::SegmentMap     ? 1
                   : memory.events[id].action == MemoryAction::SegmentAlloc ? -1
                                                                            : 0;
    if (balance <= 0 || settings.expandableSegments) return settings;
    return withOption(settings, "expandable_segments:True").value_or(settings);
}

/// Gives the model the segments and blocks from before the recording, just as they lay. Returns how many of
/// the first demands that has met.
std::size_t adoptSegments(const Workload& workload, AllocatorModel& model, std::vector<Slot>& slots) {
    std::size_t next = 0;
    for (const auto& [segment, arena] : workload.initialSegments) {
        AllocatorModel::BlockId rest =
            model.adopt({segment.row.size, arena, segment.row.address}, segment.isSmall());
        std::vector<AllocatorModel::BlockId> holes;
        const std::uint64_t end = segment.end();
        segment.forEachPart([&](std::uint64_t address, std::int64_t size, const Segment::Block* block) {
            const auto part = rest;
            if (address + size != end) rest = model.cut(part, size);
            (block != nullptr ? slots[workload.demands[next++].slot].block : holes.emplace_back()) = part;
        });
        for (const AllocatorModel::BlockId hole : holes) model.free(hole);
    }
    return next;
}

void release(AllocatorModel& model, Slot& slot, Demand::Kind kind) {
    if (kind == Demand::HoldBack) {
        if (!slot.heldAt) model.holdBack(slot.block);
        slot.heldAt = slot.heldAt.value_or(model.flushes());
    } else if (slot.heldAt) {
        model.complete(slot.block, *slot.heldAt);
    } else {
        model.free(slot.block);
    }
}

} // namespace

struct WhatIf::Run {
    TieBreak tieBreak;
    std::size_t demands = SIZE_MAX; // The replay stops after this many.
    std::size_t misplaced = 0;      // Blocks that the real allocator put elsewhere.
};

std::optional<Lack> lackOfReplay(const Recording& recording, std::optional<MemorySpace> space) {
    if (space && space->isHost()) return Lack::Cache;
    if (const auto lack = lackOfBlocks(recording, space)) return lack;
    const SpaceMemory& memory = recording.memory.at(*space);
    if (recording.isSampled()) return Lack::Unsampled;
    if (recording.areTooMany(memory.events.size())) return Lack::Room;
    if (memory.peak.reserved == kUnknown) return Lack::Segments;
    return hasHistory(memory) ? std::nullopt : std::optional(Lack::History);
}

WhatIf::WhatIf(const Recording& recording, MemorySpace space)
    : recording_(recording),
      space_(space),
      memory_(recording.memory.at(space)),
      workload_(workloadOf(recording, memory_)),
      recorded_(settingsInUse(recording.metadata, memory_)),
      capacity_(recording.deviceInfo(space).capacity),
      outside_(typicalBytesOutsideTorch(memory_)) {
    for (const MemoryEventId oom : memory_.ooms)
        limit_ = std::max(limit_.value_or(0), limitAt(recording, memory_, oom));
    if (capacity_ && !outside_ && limit_) outside_ = std::max<std::int64_t>(0, *capacity_ - *limit_);
    if (!limit_ && capacity_ && (outside_ || workload_.flushes.empty()))
        limit_ = *capacity_ - outside_.value_or(0);
    if (limit_ || (!workload_.flushes.empty() && recorded_.garbageCollectionThreshold == 0))
        limit_ = std::max(limit_.value_or(0), memory_.peak.reserved);
    calibrate();
}

/// Picks the tie-break that puts the first blocks where the recording has them.
void WhatIf::calibrate() {
    constexpr std::size_t kSample = 50'000; // Requests. Many steps, and still a few milliseconds.
    Scenario same{recorded_};
    if (!capacity_) same.settings.memoryFraction = 1;
    std::size_t fewest = SIZE_MAX;
    for (const TieBreak candidate : tieBreaksOf(recording_.metadata)) {
        Run run{candidate, workload_.initialDemands + kSample};
        replay(same, true, run);
        if (run.misplaced < fewest) tieBreak_ = candidate;
        if ((fewest = std::min(fewest, run.misplaced)) == 0) break;
    }
    Run run{tieBreak_};
    baseline_ = replay(same, true, run);
}

WhatIf::Room WhatIf::roomFor(const Scenario& scenario) const {
    Room room;
    room.limit =
        scenario.capacity ? std::max<std::int64_t>(0, *scenario.capacity - outside_.value_or(0)) : limit_;
    if (const AllocatorSettings& settings = scenario.settings; settings.memoryFraction < 1) {
        const auto capacity = scenario.capacity ? scenario.capacity : capacity_;
        if (!capacity)
            throw Error(
                "per_process_memory_fraction needs the device's size, which the recording does not give. "
                "State the capacity.");
        const double allowed = settings.memoryFraction * static_cast<double>(*capacity);
        room.limit = std::min(room.limit.value_or(INT64_MAX), static_cast<std::int64_t>(allowed));
        if (settings.garbageCollectionThreshold > 0)
            room.collectionLevel = static_cast<std::int64_t>(allowed * settings.garbageCollectionThreshold);
    }
    return room;
}

Prediction WhatIf::replay(const Scenario& scenario, bool adoptsSegments, Run& run) const {
    Prediction prediction{space_, scenario};
    const Room room = roomFor(scenario);
    prediction.limit = room.limit;
    const std::int64_t limit = prediction.limit.value_or(AllocatorModel::kNoLimit);
    AllocatorModel model(scenario.settings, run.tieBreak, workload_.privatePools, room.collectionLevel);
    model.setLimit(limit);
    std::vector<Slot> slots(workload_.slotCount);
    const std::size_t first =
        adoptsSegments && !scenario.settings.expandableSegments ? adoptSegments(workload_, model, slots) : 0;
    prediction.curve.emplace_back(memory_.events[0].time, model.reserved());
    for (std::size_t i = first; i < std::min(run.demands, workload_.demands.size()) && !prediction.endsEarly;
         ++i) {
        const Demand& demand = workload_.demands[i];
        const auto plot = [&] {
            if (model.reserved() != prediction.curve.back().second)
                prediction.curve.emplace_back(memory_.events[demand.event].time, model.reserved());
        };
        if (demand.kind == Demand::EmptyCache) {
            model.emptyCache(demand.arena);
        } else if (demand.kind > Demand::Fail) {
            release(model, slots[demand.slot], demand.kind);
        } else {
            const bool failed = demand.kind == Demand::Fail;
            if (failed && !scenario.capacity)
                model.setLimit(std::min(limit, static_cast<std::int64_t>(demand.address)));
            const auto block = model.allocate({demand.bytes, demand.arena, failed ? 0 : demand.address});
            model.setLimit(limit);
            if (block == 0) {
                prediction.failures.push_back(demand.event);
                prediction.endsEarly = !failed;
            } else if (failed) {
                model.free(block); // What the job would have done with it is unknown.
            } else {
                slots[demand.slot] = {block};
                run.misplaced += model.addressOf(block) != demand.address ? 1 : 0;
            }
        }
        plot();
    }
    prediction.peakReserved = model.peakReserved();
    prediction.until = recording_.range.end;
    prediction.retries = model.retries() - prediction.ooms();
    return prediction;
}

void WhatIf::addAssumptions(Prediction& prediction) const {
    // A complete history replays to within a segment or two, so a larger error means that the model misses
    // something.
    constexpr std::int64_t kToleranceOneIn = 50;
    const std::int64_t error = std::abs(baseline_->peakReserved - memory_.peak.reserved);
    prediction.flaw = workload_.flaw;
    if (!workload_.flaw && (error > memory_.peak.reserved / kToleranceOneIn ||
                            baseline_->ooms() != std::ssize(memory_.ooms) || baseline_->endsEarly))
        prediction.mismatch = {baseline_->peakReserved, baseline_->ooms()};
    const bool isResized = prediction.scenario.capacity.has_value();
    if (!prediction.limit) {
        prediction.limitSource = Prediction::Limit::None;
    } else if (isResized && !outside_) {
        prediction.limitSource = Prediction::Limit::WholeCapacity;
    } else if (!isResized && !capacity_ && memory_.ooms.empty()) {
        prediction.limitSource = Prediction::Limit::RecordedPeak;
    }
}

Prediction WhatIf::predict(const Scenario& scenario) const {
    const bool isSame = actsAlike(scenario.settings, recorded_);
    Run run{tieBreak_};
    Prediction prediction =
        isSame && !scenario.capacity
            ? *baseline_
            : replay(scenario, isSame && scenario.capacity >= memory_.peak.reserved + outside_.value_or(0),
                     run);
    prediction.scenario = scenario;
    addAssumptions(prediction);
    return prediction;
}

Prediction WhatIf::predictAfresh() const {
    Run run{tieBreak_};
    return workload_.initialSegments.empty() ? *baseline_ : replay(baseline_->scenario, false, run);
}

} // namespace vramscope
