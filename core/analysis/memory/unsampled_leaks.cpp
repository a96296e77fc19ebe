#include "core/analysis/memory/unsampled_leaks.h"

#include <cmath>

#include "core/analysis/query/sampling.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

/// What a line's own live blocks are like.
struct Likeness {
    std::size_t oldest = SIZE_MAX;
    std::int64_t smallest = INT64_MAX, largest = 0;

    bool fits(MemoryEventId id, const MemoryEvent& block) const {
        return id.index() > oldest && block.size >= smallest && block.size <= largest;
    }
};

std::int64_t unsampledStepsBetween(const Recording& recording, Timestamp first, Timestamp last) {
    const auto sampledBy = [&recording](Timestamp time) {
        return recording.steps().partitionPoint([time](const Step& step) { return step.range.end <= time; });
    };
    return stepsDoneAt(recording, last) - stepsDoneAt(recording, first) -
           static_cast<std::int64_t>(sampledBy(last) - sampledBy(first));
}

} // namespace

void addUnsampledParts(std::vector<Leak>& leaks, std::optional<Leak> unsampled, const Recording& recording,
                       const SpaceMemory& memory, std::size_t upTo) {
    std::size_t moment = unsampled ? unsampled->moment : 0;
    for (const Leak& leak : leaks) moment = std::max(moment, leak.moment);
    if (moment == 0) return;
    // The blocks may have been listed once more since, as at the detach.
    while (upTo > moment && memory.events[upTo - 1].action != MemoryAction::UnsampledBlock) --upTo;
    if (std::ranges::all_of(leaks, [&](const Leak& leak) {
            return leak.regrows || memory.endIndexOf(leak.example.index()) >= upTo;
        }))
        moment = std::max(moment, upTo);
    std::vector<MemoryEventId> alive = blocksAliveAt(memory, moment);
    const Timestamp time = memory.events[moment - 1].time;
    SiteFinder sites(recording, true);
    std::int64_t explainedPace = 0, explainedBytes = 0;
    for (Leak& leak : leaks) {
        explainedPace += leak.bytesPerStep;
        if (leak.regrows) continue;
        const std::uint32_t site = sites.indexOf(memory.events[leak.example]);
        Likeness likeness;
        for (const MemoryEventId id : alive) {
            const MemoryEvent& block = memory.events[id];
            if (block.action == MemoryAction::Alloc && sites.indexOf(block) == site)
                likeness = {std::min(likeness.oldest, id.index()), std::min(likeness.smallest, block.size),
                            std::max(likeness.largest, block.size)};
        }
        if (likeness.oldest == SIZE_MAX) continue;
        // Other lines make blocks of the same sizes, so it gets no more than its pace would have made.
        const std::int64_t steps =
            unsampledStepsBetween(recording, memory.events[likeness.oldest].time,
                                  timeOfSteps(recording, stepsDoneAt(recording, time) + 1));
        const double most = leak.isPerStep && steps > 0
                                ? static_cast<double>(steps) * static_cast<double>(leak.bytesPerStep)
                                : INFINITY;
        std::erase_if(alive, [&](MemoryEventId id) {
            const MemoryEvent& block = memory.events[id];
            const bool isIts = block.action == MemoryAction::UnsampledBlock && likeness.fits(id, block) &&
                               static_cast<double>(leak.unsampledBytes + block.size) <= most;
            leak.unsampledBytes += isIts ? block.size : 0;
            return isIts;
        });
        leak.bytes += leak.unsampledBytes;
        leak.moment = moment;
        if (leak.isPerStep) leak.steps += static_cast<std::size_t>(steps);
        explainedBytes += leak.unsampledBytes;
    }
    // The paces of sampled steps are only estimates of the others'.
    if (!unsampled || 2 * explainedPace >= unsampled->bytesPerStep || 2 * explainedBytes >= unsampled->bytes)
        return;
    unsampled->bytesPerStep -= explainedPace;
    unsampled->bytes -= explainedBytes;
    leaks.push_back(std::move(*unsampled));
}

} // namespace vramscope
