// What a ptrace stop does to a blocked system call. The kernel restarts most by itself. But some give EINTR
// though no handler has run (signal(7) lists them), and a transfer that is partly done gives a short count.
#pragma once

#include "capture/injector/tracee.h"

namespace vramscope::injector {

/// Whether a stop may disturb a call that is blocked like this.
bool isDelicate(const SystemCall& call, pid_t pid);

/// Whether this may be how glibc waits for one of malloc's or the loader's locks, while perhaps holding
/// another.
bool mayAwaitLibcLock(const SystemCall& call, const TargetImage& image);

/// If the stop has made the thread's call give EINTR, sees to it that the job does not notice.
void hideInterruption(Tracee& tracee);

/// Whether the thread was stopped while waiting, and so holds none of malloc's or the loader's locks.
bool wasWaiting(const Tracee& tracee);

} // namespace vramscope::injector
