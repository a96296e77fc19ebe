// One line on why a view has nothing to show, and how to record it.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

// These are empty if the recording has what they ask about.
std::string whyNoBlocks(const Recording& recording, std::optional<int> device);
std::string whyNoSegments(const Recording& recording, std::optional<int> device);
std::string whyNoStacks(const Recording& recording);

// These always give a reason, so they are for a view that is known to be empty.
std::string whyNoMemory(const Recording& recording);
std::string whyNoKernels(const Recording& recording);
std::string whyNoOperators(const Recording& recording);
/// For an analysis that is left out because it has too many events.
std::string whyTooLong(const Recording& recording);

} // namespace vramscope
