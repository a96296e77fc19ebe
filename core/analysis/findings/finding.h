#pragma once

#include "core/analysis/allocator/advice.h"
#include "core/analysis/memory/holders.h"
#include "core/analysis/query/selection.h"

namespace vramscope {

/// What every kind of finding has: where it shows, and who is to blame.
struct Finding {
    MemorySpace space;
    Timestamp time = 0; // The moment whose memory to show.
    /// For a finding about memory: what to select.
    MemoryEventId subject;
    bool isInSegments = false; // It shows best in the segment map.
    /// For a finding about time, in place of the subject.
    Selection event;
    std::optional<TimeRange> range;

    std::optional<Site> site;
    std::vector<Holder> holders;
};

/// Whether an allocator setting would help with a finding.
struct SettingAdvice {
    enum class Kind { NotTried, LeakComesFirst, PeakComesFirst, NoneHelps, HelpsElsewhere, Helps };

    Kind kind = Kind::NotTried;
    std::shared_ptr<const Advice> replays; // Null if no setting was tried.
};

struct TimeFinding : Finding {
    Duration lost = 0, measured = 0;
    std::int64_t steps = 0; // How many steps `measured` spans, or 0 if it is not counted in steps.
};

} // namespace vramscope
