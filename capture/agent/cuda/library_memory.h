// What libraries such as NCCL and CuPy take from the driver beside PyTorch, from CUPTI's callbacks on the
// driver's own calls. A call to the runtime ends in one of those too.
#pragma once

#include <atomic>

#include "capture/agent/cuda/cupti_api.h"

namespace vramscope::agent::library_memory {

/// A job without PyTorch has these as its main memory, from activity records.
inline std::atomic<bool> isWanted = false;
/// PyTorch has statistics of its own pinned memory, so its calls only say that those have changed.
inline std::atomic<bool> torchCountsPinned = false, torchsPinnedHasChanged = false;

/// Calls `enable` for each callback that it needs, and forgets what an earlier session saw.
void start(void (*enable)(CUpti_CallbackId));
/// For the exit of any driver call that has succeeded. Never throws.
void onCall(CUpti_CallbackId id, const CUpti_CallbackData& call);
void abandon();

} // namespace vramscope::agent::library_memory
