#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// For `vramscope calls`. The keys are a public interface. `device` is the main one if none.
std::string callsJson(const Recording& recording, std::optional<MemorySpace> space);

} // namespace vramscope
