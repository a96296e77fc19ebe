#pragma once

#include "capture/host/process/processes.h"
#include "core/store/recording.h"

namespace vramscope {

/// One look at the threads of a process that takes no agent, as one that is stopped does not. `reason` is
/// why.
RecordingPtr threadsOnly(const ProcessInfo& process, const std::string& reason);

} // namespace vramscope
