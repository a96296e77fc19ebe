#include "core/analysis/allocator/workload.h"

#include "core/base/hash_map.h"
#include "core/torch/allocator_rules.h"
#include "core/torch/segment_set.h"

namespace vramscope {
namespace {

bool isRelease(MemoryAction action) {
    return action == MemoryAction::SegmentFree || action == MemoryAction::SegmentUnmap;
}

class Extractor {
public:
    Extractor(const Recording& recording, const SpaceMemory& memory)
        : recording_(recording), memory_(memory), events_(memory.events) {}

    Workload run() {
        work_.demands.reserve(events_.size());
        std::size_t start = 0;
        while (start < events_.size() && events_[start].action >= MemoryAction::ExistingBlock &&
               events_[start].time == events_[0].time)
            segments_.apply(events_[start++]);
        addInitialState(start);
        for (std::size_t i = start; i < events_.size(); ++i) add(MemoryEventId(i));
        if (!knowsSegments(memory_)) {
            work_.flaw = HistoryFlaw::NoStreamsOrRequests;
        } else if (work_.initialDemands > 0) {
            work_.flaw = HistoryFlaw::StartsLate;
        } else if (!recording_.gaps.empty() || hasLostEvents_) {
            work_.flaw = HistoryFlaw::HasGaps;
        }
        return std::move(work_);
    }

private:
    void addInitialState(std::size_t moment) {
        Layout layout = layoutAt(memory_, moment);
        std::int64_t unseen = moment > 0 ? events_[moment - 1].totals.allocated : 0;
        const auto addBlock = [&](const Segment::Block& block) {
            allocate(block.origin);
            unseen -= block.size;
        };
        for (Segment& segment : layout.segments) {
            std::for_each(segment.blocks.begin(), segment.blocks.end(), addBlock);
            const std::uint16_t arena = arenaOf(segment.row.pool, segment.row.stream);
            work_.initialSegments.emplace_back(std::move(segment), arena);
        }
        std::for_each(layout.strays.begin(), layout.strays.end(), addBlock);
        if (unseen > 0) work_.demands.push_back({unseen, 0, MemoryEventId(0), takeSlot(), arenaOf(0, 0)});
        work_.initialDemands = work_.demands.size();
    }

    std::uint16_t arenaOf(std::uint16_t pool, std::uint64_t stream) {
        const auto [entry, isNew] =
            arenas_.try_emplace({stream, pool}, std::min<std::size_t>(UINT16_MAX, arenas_.size()));
        if (isNew) work_.privatePools.push_back(pool);
        return entry->second;
    }

    std::uint32_t takeSlot() {
        if (spareSlots_.empty()) return static_cast<std::uint32_t>(work_.slotCount++);
        const std::uint32_t slot = spareSlots_.back();
        spareSlots_.pop_back();
        return slot;
    }

    void allocate(MemoryEventId id) {
        const MemoryEvent& event = events_[id];
        const MemoryEvent* segment =
            recording_.metadata.pools.empty() ? nullptr : segments_.pieceAt(event.address);
        const std::uint32_t slot = slots_[event.address] = takeSlot();
        addRequest({event.requestedOrSize(), event.address, id, slot,
                    arenaOf(segment != nullptr ? segment->pool : 0, event.stream)});
    }

    void free(MemoryEventId id, Demand::Kind kind) {
        const auto found = slots_.find(events_[id].address);
        if (found == slots_.end()) return;
        work_.demands.push_back({.event = id, .slot = found->second, .kind = kind});
        if (kind == Demand::HoldBack) return;
        spareSlots_.push_back(found->second);
        slots_.erase(found);
    }

    /// A request that fails waits for all streams, which completes their frees just before its own event. It
    /// must not find those blocks in the cache.
    void deferCompletions() {
        for (; !work_.demands.empty() && work_.demands.back().kind == Demand::Complete;
             work_.demands.pop_back()) {
            deferred_.push_back(work_.demands.back());
            spareSlots_.pop_back();
        }
    }

    void addRequest(const Demand& request) {
        work_.demands.push_back(request);
        for (; !deferred_.empty(); deferred_.pop_back()) {
            work_.demands.emplace_back(deferred_.back()).event = request.event;
            spareSlots_.push_back(deferred_.back().slot);
        }
    }

    /// Sorts out a run of released segments. If the job asked for it, as with empty_cache(), it is a demand.
    /// If a request forced it, and so has the same stack, it is a flush, which the model must arrive at by
    /// itself.
    void addReleases(std::size_t first) {
        std::int64_t bytes = 0;
        bool sharesStack = true;
        for (releasesEnd_ = first; releasesEnd_ < events_.size(); ++releasesEnd_) {
            const MemoryEvent& event = events_[releasesEnd_];
            if (event.action == MemoryAction::Retry || event.action == MemoryAction::FreeCompleted) continue;
            sharesStack &= event.stack == events_[first].stack;
            if (!isRelease(event.action)) break;
            bytes += event.size;
        }
        const MemoryEvent next = releasesEnd_ < events_.size() ? events_[releasesEnd_] : MemoryEvent();
        const bool isOom = next.action == MemoryAction::OutOfMemory;
        // Without stacks, a release counts as forced only if keeping the cache would have gone above the
        // recorded peak. The device cannot have refused an amount that it granted at another time.
        const bool wasTight = isOom || next.totals.reserved + bytes > memory_.peak.reserved;
        if ((isOom || next.action == MemoryAction::SegmentAlloc || next.action == MemoryAction::SegmentMap) &&
            sharesStack && (next.stack || wasTight)) {
            work_.flushes.push_back({MemoryEventId(first), bytes, isOom});
            deferCompletions();
        } else {
            work_.demands.push_back({.event = MemoryEventId(first), .kind = Demand::EmptyCache});
        }
    }

    void add(MemoryEventId id) {
        const MemoryEvent& event = events_[id];
        switch (event.action) {
        case MemoryAction::ExistingBlock:
        case MemoryAction::Vanished:
            hasLostEvents_ = true;
            return event.makesBlock() ? allocate(id) : free(id, Demand::Free);
        case MemoryAction::Alloc:
            return allocate(id);
        case MemoryAction::Free:
            return free(id, Demand::Free);
        case MemoryAction::FreeRequested:
            return free(id, Demand::HoldBack);
        case MemoryAction::FreeCompleted:
            return free(id, Demand::Complete);
        case MemoryAction::OutOfMemory:
            deferCompletions();
            return addRequest({event.size, static_cast<std::uint64_t>(limitAt(recording_, memory_, id)), id,
                               0, arenaOf(event.pool, event.stream), Demand::Fail});
        case MemoryAction::SegmentFree:
        case MemoryAction::SegmentUnmap:
            if (id.index() >= releasesEnd_) addReleases(id.index());
            // A private pool gives nothing back until its owner has gone.
            if (const MemoryEvent* piece = segments_.pieceAt(event.address);
                piece != nullptr && piece->pool != 0)
                work_.demands.push_back({.event = id, .arena = piece->pool, .kind = Demand::EmptyCache});
            [[fallthrough]];
        default:
            segments_.apply(event);
        }
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    const MemoryEvents& events_;
    Workload work_;
    SegmentSet segments_;
    HashMap<std::pair<std::uint64_t, std::uint16_t>, std::uint16_t> arenas_;
    HashMap<std::uint64_t, std::uint32_t> slots_; // By address.
    std::vector<std::uint32_t> spareSlots_;
    std::vector<Demand> deferred_;
    std::size_t releasesEnd_ = 0;
    bool hasLostEvents_ = false;
};

} // namespace

Workload workloadOf(const Recording& recording, const SpaceMemory& memory) {
    return Extractor(recording, memory).run();
}

std::int64_t limitAt(const Recording& recording, const SpaceMemory& memory, MemoryEventId oom) {
    const MemoryEvent& event = memory.events[oom];
    const std::int64_t reserved =
        std::max(event.totals.reserved, std::max<std::int64_t>(0, event.totals.allocated));
    const auto needed = static_cast<std::uint64_t>(
        segmentSizeFor(recording.metadata.allocator.value_or(AllocatorSettings()), event.size));
    if ((event.freeOnDevice() != 0 || knowsSegments(memory)) && event.freeOnDevice() < needed)
        return reserved + static_cast<std::int64_t>(event.freeOnDevice());
    // The device's free bytes are unknown, or a cap on the process kept them from it.
    const std::int64_t highest = memory.pyramid.extent(memory.events, 0, oom.index() + 1).high.reserved;
    return std::clamp(highest, reserved, reserved + static_cast<std::int64_t>(needed) - 1);
}

bool hasHistory(const SpaceMemory& memory) {
    std::size_t changes = 0;
    for (std::size_t i = memory.events.size(); i-- > 0 && changes < 2;)
        changes += memory.events[i].action <= MemoryAction::OutOfMemory ? 1 : 0;
    return changes == 2;
}

} // namespace vramscope
