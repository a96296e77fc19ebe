#include "core/analysis/findings/host_leak.h"

#include "core/analysis/owners/accounts.h"
#include "core/analysis/owners/changes.h"

namespace vramscope {
namespace {

/// No one step makes a graph as large.
constexpr std::int64_t kManyNodes = 20'000;
constexpr std::int64_t kLeastBorrowedBytes = 1 << 20;

std::optional<HostLeak::Suspect> suspectIn(const Examination& exam, CensusId census, bool residentGrows) {
    const Recording& recording = exam.recording;
    const CensusId first = firstCensusBefore(recording, exam.space, census);
    const std::int64_t steps = first ? stepsBetween(recording, exam.space, recording.censuses[first].time,
                                                    recording.censuses[census].time)
                                     : 0;
    const OwnerTotals before = totalsOf(recording, ownersIn(recording, first));
    std::optional<HostLeak::Suspect> largestGraph;
    std::int64_t mostNodes = residentGrows ? 0 : kManyNodes;
    for (const OwnerId id : ownersIn(recording, census)) {
        const Owner& owner = recording.owners[id];
        const OwnerTotal earlier = totalFor(before, keyOf(recording, owner));
        const bool hasSteps = std::cmp_greater_equal(steps, kLeakEvidence) && owner.bound == kUnknown;
        if (owner.space.isHost() && owner.space.allocator != Allocator::Torch && hasSteps &&
            2 * (owner.items - earlier.items) >= steps && owner.bytes - earlier.bytes >= kLeastBorrowedBytes)
            return HostLeak::Suspect{id, owner.bytes - earlier.bytes, steps};
        const std::int64_t newNodes = owner.graphNodes - earlier.graphNodes;
        const bool grows = hasSteps && newNodes >= steps && earlier.graphNodes > 0;
        if (owner.graphNodes >= kFewestGraphNodes &&
            (grows ? owner.graphNodes > mostNodes / 10 : residentGrows && owner.graphNodes > mostNodes)) {
            largestGraph = {id, grows ? newNodes : 0, grows ? steps : 0};
            mostNodes = owner.graphNodes;
        }
    }
    return largestGraph;
}

} // namespace

std::vector<HostLeak> HostLeak::find(Examination& exam) {
    if (!exam.space.isHost() || exam.space.allocator != Allocator::Torch) return {};
    const Recording& recording = exam.recording;
    const std::size_t events = exam.memory.events.size();
    HostLeak leak{
        events > 0 ? exam.placeAt(MemoryEventId(events - 1)) : Finding{exam.space, recording.range.end},
        hostGrowthOf(recording, exam.memory)};
    const bool isSteady = leak.growth && leak.growth->isSteady;
    if (const CensusId census = leadingCensus(recording, exam.space)) {
        leak.suspect = suspectIn(exam, census, isSteady);
        for (const Account& account : accountsAt(recording, census)) {
            if (!account.space.isHost()) continue;
            const auto cache =
                std::ranges::find(account.parts, Account::Kind::FileCache, &Account::Part::kind);
            leak.room = account.capacity - account.used + (cache != account.parts.end() ? cache->bytes : 0);
        }
    }
    if (!isSteady && !leak.suspect) return {};
    // One container is one leak, and a graph that keeps tensors has its finding already.
    const auto isTheSuspect = [&](const Leak& other) {
        return leak.suspect && other.keeper &&
               other.keeper->container == recording.owners[leak.suspect->owner].container;
    };
    for (const auto& [space, memory] : recording.memory) {
        if (leak.suspect && !memory.events.empty() &&
            std::ranges::any_of(findKeptLeaks(recording, memory), isTheSuspect))
            return {};
    }
    return {leak};
}

} // namespace vramscope
