#pragma once

#include "core/store/allocator_settings.h"

namespace vramscope {

/// Reads a value of PYTORCH_CUDA_ALLOC_CONF. Throws Error for what PyTorch would refuse, and for a setting
/// whose effect on device memory we do not know.
AllocatorSettings parseAllocConf(std::string_view text);

/// The same for a job's own value, which PyTorch has accepted: what we do not know is passed over.
AllocatorSettings settingsOfJob(std::string_view text);

} // namespace vramscope
