// Finds how each block grows from runs of different sizes. The runs make nearly the same blocks in the same
// order, so they are aligned as two texts are by diff.
#pragma once

#include "core/analysis/plan/growth.h"

namespace vramscope::plan {

struct SizedRun {
    const Recording* recording;
    const SpaceMemory* memory;
    const Timetable* table;
    Sizes sizes;
};

/// A table of just one pass, to stand for a run. `rank` is the place of its size among those that the table's
/// passes have, from the smallest. Throws Refusal unless there are `count` of those.
Timetable passOfSize(const Timetable& table, std::size_t rank, std::size_t count);

/// For the blocks of `base`. Throws Refusal.
Growths growthsByRuns(const SizedRun& base, std::span<const SizedRun> others);

} // namespace vramscope::plan
