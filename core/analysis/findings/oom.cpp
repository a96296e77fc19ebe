#include "core/analysis/findings/oom.h"

#include "core/analysis/memory/failed_attempts.h"
#include "core/analysis/memory/running_cache.h"
#include "core/store/store.h"
#include "core/torch/allocator_rules.h"

namespace vramscope {
namespace {

/// The host has no cache to look at, so there a leak is the cause if it holds this much of what is allocated.
constexpr std::int64_t kHostLeakOneIn = 4;

/// What is carried from each OOM to the next, so that one costs only as much as has changed since.
struct RunningState {
    explicit RunningState(Examination& exam)
        : failures(exam.recording, exam.sites), holders(exam.sites), room(exam.memory), pins(exam.sites) {}

    FailedAttempts failures;
    RunningHolders holders;
    RunningRoom room;
    RunningPins pins;
};

class OomExplainer {
public:
    OomExplainer(Examination& exam, MemoryEventId id, const std::vector<Leak>& leaks, RunningState& state)
        : exam_(exam),
          state_(state),
          leftByFailures_(state.failures.leftAt(id)),
          event_(exam.memory.events[id]),
          oom_{exam.placeAt(id)} {
        oom_.failure = id;
        oom_.request = event_.size;
        oom_.allocated = std::max<std::int64_t>(0, event_.totals.allocated);
        oom_.reserved = std::max(oom_.allocated, event_.totals.reserved);
        oom_.limit = limitAt(exam.recording, exam.memory, id);
        oom_.capacity = exam.capacity;
        oom_.leaks = leaks;
        std::erase_if(oom_.leaks, [&exam](const Leak& leak) { return isGarbage(exam.recording, leak); });
        for (const Leak& leak : oom_.leaks) oom_.leaked += leak.bytes + leak.olderBytes;
        oom_.census = censusOfOom(exam.recording, exam.memory, id);
        if (!oom_.census) {
            oom_.inTracebacks = std::min(leftByFailures_.bytes(), INT64_MAX / 8);
            return;
        }
        oom_.garbage = bytesOfKind(exam.recording, oom_.census, exam.space, OwnerKind::Garbage);
        oom_.inTracebacks = bytesOfKind(exam.recording, oom_.census, exam.space, OwnerKind::Traceback);
        for (const Leak& leak : oom_.leaks) {
            if (leak.keeper && exam.recording.owners[leak.keeper->owners[0]].kind == OwnerKind::Traceback)
                oom_.inTracebacks -= leak.bytes;
        }
    }

    Oom run() {
        measureDevice();
        const std::vector<GroupRoom> groups = state_.room.at(oom_.failure.index());
        oom_.knowsSegments = !groups.empty();
        if (!oom_.knowsSegments) oom_.holes = oom_.reserved - oom_.allocated;
        for (const GroupRoom& group : groups) measure(group);
        oom_.cause = findCause();
        oom_.holders = exam_.largestHoldersAt(oom_.failure.index(), &state_.holders);
        oom_.site = oom_.requester = std::get<Site>(exam_.sites[exam_.sites.groupOf(oom_.failure)]);
        oom_.isInSegments = oom_.cause == OomCause::Fragmentation || oom_.cause == OomCause::PrivatePool;
        if (oom_.cause == OomCause::Leak) {
            oom_.site = oom_.worstLeak().site;
            oom_.subject = oom_.worstLeak().example;
        }
        if (oom_.cause == OomCause::FailedAttempt && !oom_.census) {
            oom_.subject = leftByFailures_.largest(1)[0].largest;
        } else if (oom_.cause == OomCause::Garbage || oom_.cause == OomCause::FailedAttempt) {
            exam_.placeAtCensus(oom_, oom_.census,
                                oom_.cause == OomCause::Garbage ? OwnerKind::Garbage : OwnerKind::Traceback);
            oom_.time = event_.time;
        }
        if (oom_.cause == OomCause::Fragmentation) blamePins();
        const bool wouldFitUnsplit = oom_.cause == OomCause::Capacity && !oom_.exceedsDevice &&
                                     !oom_.isCapped && !exam_.space.isHost() &&
                                     oom_.allocated + oom_.request <= oom_.limit;
        if (oom_.cause == OomCause::Fragmentation || wouldFitUnsplit)
            oom_.advice = exam_.adviseOnSettings(oom_.time);
        return std::move(oom_);
    }

private:
    void measureDevice() {
        const std::int64_t needed =
            segmentSizeFor(exam_.recording.metadata.allocator.value_or(AllocatorSettings()), oom_.request);
        if (event_.freeOnDevice() != 0 || knowsSegments(exam_.memory))
            oom_.deviceFree =
                static_cast<std::int64_t>(std::min<std::uint64_t>(event_.freeOnDevice(), Store::kMaxBytes));
        oom_.isCapped = oom_.deviceFree >= needed;
        // Where the free bytes are unknown, they were at least too few.
        if (oom_.capacity)
            oom_.outside =
                std::max<std::int64_t>(0, *oom_.capacity - oom_.reserved - oom_.deviceFree.value_or(needed));
        oom_.exceedsDevice = oom_.request > std::max(oom_.limit, oom_.capacity.value_or(0)) &&
                             (oom_.deviceFree || oom_.capacity) && !oom_.isCapped;
    }

    void measure(const GroupRoom& group) {
        if (group.pool != event_.pool && group.pool != 0) {
            oom_.pooled += group.free;
            if (group.free > mostInOnePool_)
                std::tie(oom_.fullestPool, mostInOnePool_) = std::pair(group.pool, group.free);
            return;
        }
        oom_.holes += group.free;
        const bool isSmall = oom_.request <= kLargestSmallBlock;
        if (group.pool == event_.pool && group.stream == event_.stream && group.isSmall == isSmall) {
            oom_.largestHole = group.largestHole;
        } else {
            oom_.elsewhere += group.free;
        }
        // While a graph is captured, the cache cannot be given back.
        if (group.pool == event_.pool) return;
        oom_.pooled += group.idle;
        oom_.withheld += group.idle;
        oom_.holes -= group.idle;
        oom_.elsewhere -= group.idle;
    }

    OomCause findCause() const {
        if (exam_.space.isHost()) {
            const auto [bytes, cause] = std::max({std::pair(oom_.leaked, OomCause::Leak),
                                                  {oom_.garbage, OomCause::Garbage},
                                                  {oom_.inTracebacks, OomCause::FailedAttempt}});
            return bytes > 0 && bytes >= std::max(oom_.request, oom_.allocated / kHostLeakOneIn)
                       ? cause
                       : OomCause::Capacity;
        }
        const std::int64_t free = oom_.isCapped ? 0 : oom_.deviceFree.value_or(0);
        return causeOfOom({.request = oom_.request,
                           .whole = exam_.capacity.value_or(oom_.reserved + free),
                           .free = free,
                           .outside = oom_.isCapped ? 0 : oom_.outside.value_or(0),
                           .holes = oom_.holes,
                           .pooled = oom_.pooled,
                           .leaked = oom_.leaked,
                           .garbage = oom_.garbage,
                           .inTracebacks = oom_.inTracebacks});
    }

    void blamePins() {
        const std::vector<Holder> holders = state_.pins.at(oom_.failure.index()).largest(1);
        if (holders.empty() || locatedSite(holders[0].group) == nullptr) return;
        blame(oom_, holders[0]);
        oom_.pinningBlocks = holders[0].blocks;
    }

    Examination& exam_;
    RunningState& state_;
    const HolderTally& leftByFailures_;
    const MemoryEvent event_;
    Oom oom_;
    std::int64_t mostInOnePool_ = -1;
};

/// A plan is about the first OOM, and holds for those that repeat it.
std::shared_ptr<const plan::Options> optionsAt(Examination& exam, const Oom& oom, const Oom& first) {
    if (&oom != &first)
        return oom.request == first.request && oom.allocated == first.allocated ? first.options : nullptr;
    const auto unchanged = exam.predict({});
    if (!unchanged || !exam.planner()->hasFailed() || unchanged->has(plan::Note::StepUnknown)) return nullptr;
    if (oom.cause == OomCause::Fragmentation && unchanged->peak.allocated <= oom.limit) return nullptr;
    return std::make_shared<const plan::Options>(optionsFor(*exam.planner(), unchanged->changes));
}

} // namespace

std::vector<Oom> Oom::find(Examination& exam) {
    // A search for the largest batch can fail thousands of times. Then leaks are looked for again only when
    // the history has grown by a tenth, which keeps the cost in proportion.
    constexpr std::size_t kFewOoms = 50, kGrowthOneIn = 10;
    if (!exam.memory.reports.empty()) return {}; // ReportedOom explains those of a log.
    std::vector<Oom> ooms;
    std::vector<Leak> leaks;
    std::size_t searchAgainAt = 0;
    RunningState state(exam);
    for (const MemoryEventId id : exam.memory.ooms) {
        if (exam.recording.metadata.hasLifetimes &&
            (exam.memory.ooms.size() < kFewOoms || id.index() >= searchAgainAt)) {
            leaks = findKeptLeaksBefore(exam.recording, exam.memory, id);
            searchAgainAt = id.index() + id.index() / kGrowthOneIn;
        }
        Oom& oom = ooms.emplace_back(OomExplainer(exam, id, leaks, state).run());
        if (oom.cause == OomCause::Capacity && exam.recording.metadata.hasLifetimes &&
            ooms.size() <= kFewOoms)
            oom.relief = reliefAt(exam, id.index(), oom.time);
        if ((oom.cause == OomCause::Capacity || oom.cause == OomCause::Fragmentation) && !oom.exceedsDevice)
            oom.options = optionsAt(exam, oom, ooms[0]);
        // A setting that saves this one request is no remedy if the rest of the step would fail.
        if (oom.outgrowsAnySetting()) oom.advice = {};
        if (oom.cause == OomCause::Leak) exam.overflows.push_back({oom.worstLeak().site, leaks});
    }
    if (!ooms.empty() && ooms[0].outgrowsAnySetting()) exam.outgrown = ooms[0].failure;
    return ooms;
}

const Leak& Oom::worstLeak() const {
    return *std::max_element(leaks.begin(), leaks.end(), [](const Leak& a, const Leak& b) {
        return a.bytes + a.olderBytes < b.bytes + b.olderBytes;
    });
}

} // namespace vramscope
