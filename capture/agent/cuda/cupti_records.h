// Turns CUPTI's activity records into ours.
#pragma once

#include <cupti_activity.h>

#include "capture/agent/runtime/thread_log.h"

namespace vramscope::agent {

/// `clockOffset` is added to CUPTI's timestamps. Kinds that we did not ask for are ignored.
void writeActivity(ThreadLog& log, const CUpti_Activity& activity, std::int64_t clockOffset);

} // namespace vramscope::agent
