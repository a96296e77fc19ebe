// The names that the job itself gave to things.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// Its path, or its class if it is a root or has no known path.
std::string moduleName(const Recording& recording, ModuleId module);
std::string sliceName(const Recording& recording, SliceId slice);

} // namespace vramscope
