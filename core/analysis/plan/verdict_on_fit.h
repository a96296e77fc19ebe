// Says whether a timetable fits, and only where an error in the prediction could not change that.
#pragma once

#include "core/analysis/plan/changes.h"

namespace vramscope::plan {

/// Sets the outcome's peak, curve and `fits`, from its limit, error and notes.
void judge(const Replayer& replayer, bool isOnHost, Outcome& outcome);

} // namespace vramscope::plan
