#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Puts several ranks on one time axis, by the clocks of their machines. Each becomes a process with its own
/// tracks and memory spaces. Steps and phases are those of the first. Each recording comes with a name for
/// its tracks, such as "rank 3".
RecordingPtr mergeRanks(const std::vector<std::pair<std::string, RecordingPtr>>& ranks);

} // namespace vramscope
