// Under a budget, only the blocks of sampled steps have a line. A line's leak shows in those, but most of
// what it holds was made between them. So it is credited with those of the other blocks that look like its
// own.
#pragma once

#include "core/analysis/memory/leaks.h"

namespace vramscope {

/// `leaks` are those of the sampled steps. `unsampled` is the growth of the other blocks, if they grow. It is
/// added as a leak of its own as far as the rest do not explain it.
void addUnsampledParts(std::vector<Leak>& leaks, std::optional<Leak> unsampled, const Recording& recording,
                       const SpaceMemory& memory, std::size_t upTo);

} // namespace vramscope
