#pragma once

#include <span>

#include "core/store/recording.h"

namespace vramscope {

/// The memory of another run's main device, in the columns of this one's plot. Its steps are stretched to lie
/// on the steps of the same number. Without steps, the whole recording is.
std::vector<TotalsExtent> sampleOtherRun(const Recording& recording, std::span<const Timestamp> edges,
                                         const Recording& other);

} // namespace vramscope
