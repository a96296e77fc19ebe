#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Puts the tracks of several ranks on one time axis, by the clocks of their machines. Steps, phases and
/// memory are those of the first. Each recording comes with a name for its tracks, such as "rank 3".
RecordingPtr mergeRanks(const std::vector<std::pair<std::string, RecordingPtr>>& ranks);

} // namespace vramscope
