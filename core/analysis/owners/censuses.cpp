#include "core/analysis/owners/censuses.h"

#include "core/analysis/query/sampling.h"

namespace vramscope {
namespace {

template <class Visit>
void forEachOwnerIn(const Recording& recording, CensusId census, const Visit& visit) {
    const Column<Owner>& owners = recording.owners;
    for (std::size_t i =
             owners.partitionPoint([census](const Owner& owner) { return owner.census < census; });
         i < owners.size() && owners[i].census == census; ++i)
        visit(OwnerId(i), owners[i]);
}

void sortLargestFirst(const Recording& recording, std::vector<OwnerId>& owners) {
    std::stable_sort(owners.begin(), owners.end(), [&recording](OwnerId a, OwnerId b) {
        const Owner& first = recording.owners[a];
        const Owner& second = recording.owners[b];
        return std::tuple(second.bytes, second.graphNodes, recording.text(first.path)) <
               std::tuple(first.bytes, first.graphNodes, recording.text(second.path));
    });
}

} // namespace

std::vector<CensusId> censusesOf(const Recording& recording, MemorySpace space) {
    std::vector<CensusId> found;
    const Column<Owner>& owners = recording.owners;
    for (std::size_t index = 0; index < recording.censuses.size(); ++index) {
        const CensusId census(index);
        const std::size_t first =
            owners.partitionPoint([census](const Owner& owner) { return owner.census < census; });
        const bool hasOwners = first < owners.size() && owners[first].census == census;
        if (hasOwners ? owners[first].space.process == space.process : recording.metadata.processes.empty())
            found.push_back(census);
    }
    std::ranges::stable_sort(found, {}, [&recording](CensusId id) { return recording.censuses[id].time; });
    return found;
}

CensusId leadingCensus(const Recording& recording, MemorySpace space) {
    const std::vector<CensusId> all = censusesOf(recording, space);
    if (all.size() < 2 || recording.censuses[all.back()].reason != CensusReason::Exit)
        return all.empty() ? CensusId() : all.back();
    const auto bytesIn = [&recording](CensusId census) {
        double bytes = 0;
        forEachOwnerIn(recording, census,
                       [&](OwnerId, const Owner& owner) { bytes += static_cast<double>(owner.bytes); });
        return bytes;
    };
    const CensusId before = all[all.size() - 2];
    return recording.censuses[before].reason == CensusReason::Oom || bytesIn(before) > bytesIn(all.back())
               ? before
               : all.back();
}

CensusId censusNear(const Recording& recording, MemorySpace space, std::optional<Timestamp> time) {
    const std::vector<CensusId> all = censusesOf(recording, space);
    if (!time || all.empty()) return leadingCensus(recording, space);
    return std::ranges::min(all, {},
                            [&](CensusId id) { return std::abs(recording.censuses[id].time - *time); });
}

CensusId censusOfOom(const Recording& recording, const SpaceMemory& memory, MemoryEventId oom) {
    const std::size_t next = memory.ooms.partitionPoint([oom](MemoryEventId id) { return id <= oom; });
    const Timestamp end = next < memory.ooms.size() ? memory.events[memory.ooms[next]].time : kNever;
    for (const CensusId id : censusesOf(recording, memory.space)) {
        const Census& census = recording.censuses[id];
        if (census.reason == CensusReason::Oom && census.time >= memory.events[oom].time && census.time < end)
            return id;
    }
    return {};
}

CensusId firstCensusBefore(const Recording& recording, MemorySpace space, CensusId census) {
    const std::vector<CensusId> all = censusesOf(recording, space);
    return all.empty() || all[0] == census ? CensusId() : all[0];
}

std::vector<OwnerId> ownersIn(const Recording& recording, CensusId census, std::optional<MemorySpace> space) {
    std::vector<OwnerId> found;
    forEachOwnerIn(recording, census, [&](OwnerId id, const Owner& owner) {
        if (owner.space == space.value_or(owner.space)) found.push_back(id);
    });
    sortLargestFirst(recording, found);
    return found;
}

std::vector<OwnerId> leadingOwners(const Recording& recording) {
    std::vector<OwnerId> found;
    for (std::size_t process = 0; process < std::max<std::size_t>(1, recording.metadata.processes.size());
         ++process) {
        const CensusId census = leadingCensus(recording, {.process = static_cast<std::uint16_t>(process)});
        if (census)
            forEachOwnerIn(recording, census, [&found](OwnerId id, const Owner&) { found.push_back(id); });
    }
    sortLargestFirst(recording, found);
    return found;
}

std::int64_t bytesOfKind(const Recording& recording, CensusId census, MemorySpace space, OwnerKind kind) {
    std::int64_t bytes = 0;
    forEachOwnerIn(recording, census, [&](OwnerId, const Owner& owner) {
        if (owner.space == space && owner.kind == kind) bytes = std::min(bytes + owner.bytes, INT64_MAX / 8);
    });
    return bytes;
}

HashMap<std::uint64_t, OwnerId> ownersOfBlocks(const Recording& recording, const SpaceMemory& memory,
                                               CensusId census) {
    HashMap<std::uint64_t, OwnerId> owners;
    for (const Holding& holding : memory.holdings) {
        if (holding.owner && holding.block && (!census || recording.owners[holding.owner].census == census))
            owners[holding.block.index()] = holding.owner;
    }
    return owners;
}

bool isLeftAtExit(const Recording& recording, const Owner& owner) {
    if (recording.censuses[owner.census].reason != CensusReason::Exit) return false;
    // Cycles that each step makes are many, and are in no one container.
    return owner.kind == OwnerKind::Garbage
               ? recording.text(owner.container).ends_with('*') ||
                     recording.text(owner.container).ends_with("*]")
               : owner.kind == OwnerKind::Traceback && recording.text(owner.path).starts_with("sys.last_");
}

Duration pausedIn(const Recording& recording, TimeRange range) {
    Duration paused = 0;
    for (const Census& census : recording.censuses)
        paused += range.overlap({census.time - std::max<Duration>(0, census.pause), census.time});
    return std::min(paused, range.duration());
}

std::int64_t stepsBetween(const Recording& recording, MemorySpace space, Timestamp first, Timestamp last) {
    return recording.hasStepsFor(space) ? stepsDoneAt(recording, last) - stepsDoneAt(recording, first) : 0;
}

} // namespace vramscope
