// Adds a step to a timetable, after the pattern of an earlier one.
#pragma once

#include "core/analysis/plan/timetable.h"

namespace vramscope::plan {

/// A first step ends with an optimizer's state that it did not run with. This adds a second, if there is
/// none. The table must be tidy.
void addSecondStep(Timetable& table);

/// Puts the pass before in the place of the one that failed, with the failed one's sizes as far as it got.
/// Returns whether those sizes differed, or nothing if no such pass ran the same lines.
std::optional<bool> redoFailedPass(Timetable& table, const SpaceMemory& memory);

} // namespace vramscope::plan
