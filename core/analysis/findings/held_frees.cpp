#include "core/analysis/findings/held_frees.h"

#include "core/analysis/memory/moments.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

// Any job with a second stream holds back a little. It matters from this share of the peak, and this many
// bytes.
constexpr std::int64_t kHeldOneIn = 20, kLeastHeldBytes = 16 << 20;
constexpr std::size_t kListedHolders = 3;

} // namespace

std::vector<HeldFrees> HeldFrees::find(Examination& exam) {
    const SpaceMemory& memory = exam.memory;
    MemoryEventId worst;
    std::int64_t held = std::max(memory.peak.allocated / kHeldOneIn, kLeastHeldBytes) - 1;
    for (const MemoryEventId id : memory.pendingChanges) {
        const MemoryTotals& totals = memory.events[id].totals;
        if (totals.active - totals.allocated <= held) continue;
        held = totals.active - totals.allocated;
        worst = id;
    }
    if (!worst) return {};

    HeldFrees frees{exam.placeAt(worst), held};
    frees.holders =
        holdersOf(exam.sites,
                  blocksPendingAt(memory, std::max<std::size_t>(worst.raw(), momentAt(memory, frees.time))));
    frees.holders.resize(std::min(kListedHolders, frees.holders.size()));
    if (!frees.holders.empty()) blame(frees, frees.holders[0]);
    frees.isInSegments = true;
    return {frees};
}

} // namespace vramscope
