#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

/// A time that a budget left unsampled. It has no operators or kernels, and of memory only totals and frees.
/// The row also sums up the steps that have ended since the row before, and that no Step describes.
struct Tally {
    TimeRange range; // Empty for a step whose end was sampled, but not its start.
    std::int64_t steps = 0;
    Duration stepTime = 0; // Of them all.
    Duration median = kUnknown;
    std::int64_t slowSteps = 0;
    Duration lost = 0; // By the slow ones, beyond the usual time.
    Timestamp longestEnd = kUnknown;
    Duration longest = kUnknown;
    std::int64_t stepsAfterLongest = 0;
    Duration cost = 0; // What the capture has taken from the job since the row before, by its own measure.
    bool listsBlocks = false; // At its end, the recording has every live block.

    static constexpr TableInfo kTable{"tallies", "TALY", "tally", RowOrder::Disjoint, CropRule::Overlapping};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Start>("start_ns", row.range.start), field<Role::End>("end_ns", row.range.end),
              field<Role::Amount>("steps", row.steps), field<Role::Amount>("steps_ns", row.stepTime),
              field<Role::Amount>("median_ns", row.median), field<Role::Amount>("slow_steps", row.slowSteps),
              field<Role::Amount>("lost_ns", row.lost), field<Role::Time>("longest_end_ns", row.longestEnd),
              field<Role::Amount>("longest_ns", row.longest),
              field<Role::Amount>("steps_after_longest", row.stepsAfterLongest),
              field<Role::Amount>("cost_ns", row.cost), field<Role::Plain>("lists_blocks", row.listsBlocks));
    }
};

} // namespace vramscope
