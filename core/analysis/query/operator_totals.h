// What operators cost. Operators that overlap the range count whole.
#pragma once

#include <functional>

#include "core/analysis/query/group_by.h"
#include "core/analysis/query/spread.h"
#include "core/store/recording.h"

namespace vramscope {

/// An operator's own share, without that of the operators it called.
struct OperatorCost {
    Duration selfCpu = 0;
    Duration selfDevice = 0;
    std::int64_t allocated = 0; // Frees do not cancel it.
    std::int64_t kept = 0;      // The part still alive when its outermost operator returned.
    // These two do include them.
    Duration totalCpu = 0, totalDevice = 0;
};

struct OperatorTotals {
    StringId name;
    std::int64_t calls = 0;
    OperatorCost cost;
    SliceId costliest; // The call that allocated most, or else took longest.
    StringId inputs;
    /// Of its calls' total times. Here and in the totals, a call inside another of the same row does not
    /// count again.
    Spread cpu, gpu;
};

struct Scope {
    TimeRange range;
    std::optional<MemorySpace> space; // Whose allocations count; all if none.
    // For what is alive.
    std::optional<Timestamp> moment; // None for the peak.
    GroupBy holders = GroupBy::Site;
};

void forEachOperatorCost(const Recording& recording, const Scope& scope,
                         const std::function<void(SliceId, const OperatorCost&)>& visit);

/// The cost, with kUnknown for what the recording does not say.
OperatorCost knownPartOf(OperatorCost cost, const Metadata& metadata);

/// By name, the most allocated bytes first.
std::vector<OperatorTotals> operatorTotals(const Recording& recording, const Scope& scope,
                                           bool byInputsToo = false);

/// Visits the allocations that an operator made in the scope.
void forEachAllocation(const Recording& recording, const Scope& scope,
                       const std::function<void(const SpaceMemory&, MemoryEventId)>& visit);

/// The time from the start of the first slice of `kind` that overlaps `range` to the end of the last.
TimeRange spanOfSlices(const Recording& recording, TrackKind kind, TimeRange range);

} // namespace vramscope
