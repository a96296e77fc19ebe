// The signals that a recorder gets.
#pragma once

#include <sys/types.h>

namespace vramscope::cli::signals {

/// A failed write becomes an error, and not our end. `trigger` may be 0.
void handleForAttach(int trigger);
/// To be called before there are threads, and before the job is started, so that it gets its signals as it
/// would without us.
void handleForLaunch(int trigger);
/// 0 stops the forwarding.
void forwardTo(pid_t job);
void restoreDefaults();

/// The latest signal that asks us to stop, or 0.
int interruption();
/// True once after the trigger signal.
bool takeTrigger();

} // namespace vramscope::cli::signals
