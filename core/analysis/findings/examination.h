#pragma once

#include "core/analysis/findings/finding.h"
#include "core/analysis/memory/kept_leaks.h"
#include "core/analysis/memory/running_holders.h"
#include "core/analysis/plan/options.h"

namespace vramscope {

/// What the findings about one memory space share. The costly parts are worked out when first asked for.
class Examination {
public:
    /// `givenCapacity` overrides the recording's.
    Examination(const Recording& recording, MemorySpace space, std::optional<std::int64_t> givenCapacity);

    /// An OOM that a leak caused.
    struct Overflow {
        Site culprit;
        std::vector<Leak> leaksBefore;
    };

    const Recording& recording;
    const MemorySpace space;
    const SpaceMemory& memory;
    const std::optional<std::int64_t> capacity;
    BlockGrouper sites;
    std::vector<Overflow> overflows; // Those found so far. OOMs are looked at first.
    MemoryEventId outgrown;          // An OOM whose whole step needs more than any setting could give.

    Finding placeAt(MemoryEventId subject) const { return {space, memory.events[subject].time, subject}; }
    /// Puts the finding at the census, and blames the site that has made the most for owners of that kind.
    void placeAtCensus(Finding& finding, CensusId census, OwnerKind kind);
    BlockGrouper& categories();
    BlockGrouper& owners();
    /// Those up to the end of the recording.
    const std::vector<Leak>& leaks();
    /// The few sites that hold the most at that moment. Blocks from before the recording go by their owners.
    /// For many moments in turn, `running` saves counting all blocks again. It must group by `sites`.
    std::vector<Holder> largestHoldersAt(std::size_t moment, RunningHolders* running = nullptr);
    /// Null if nothing can be replayed.
    const WhatIf* whatIf();
    /// Null if nothing can be planned, or if the recording is so long that it would slow the diagnosis.
    const plan::Planner* planner();
    /// Nothing if there is no planner, or if it refuses.
    std::optional<plan::Outcome> predict(plan::Changes changes);
    /// Whether an allocator setting would help with the finding at `time`. The replays run only once.
    SettingAdvice adviseOnSettings(Timestamp time);

private:
    std::optional<std::vector<Leak>> leaks_;
    std::optional<BlockGrouper> categories_, owners_;
    std::optional<WhatIf> whatIf_;
    std::optional<std::unique_ptr<plan::Planner>> planner_;
    std::shared_ptr<const Advice> advice_;
};

/// Makes the holder's site and its largest block the finding's.
void blame(Finding& finding, const Holder& holder);

} // namespace vramscope
