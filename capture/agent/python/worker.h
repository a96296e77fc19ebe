// The only agent thread that takes the GIL, so that no other can be stuck behind the job's Python code.
#pragma once

#include <chrono>

#include "capture/agent/python/turn.h"

namespace vramscope::agent::python_worker {

/// A set of tasks, one for each bit. Whoever starts the worker gives meaning to all but these two.
using Tasks = unsigned;
/// The job waits for the tasks, so they interrupt all others and get one brief turn.
inline constexpr Tasks kHurry = 1U << 0;
/// The interpreter is about to exit. This turn is the last, and runs on the job's thread.
inline constexpr Tasks kLastTurn = 1U << 1;

/// Starts the thread unless it runs already. False if the job has no usable interpreter.
/// `perform` is called with the GIL and a paused collector, and returns the tasks that it was kept from.
bool start(Tasks (*perform)(Tasks tasks, Turn& turn));
/// Never blocks, so hooks may call it.
void request(Tasks tasks);
bool isRequested(Tasks tasks);
/// For a long task that does short ones in between. False if none of them was requested.
bool take(Tasks tasks);
/// Waits for the requested tasks, and says whether they are done. The job may be holding the GIL, hence the
/// limit.
bool finish(std::chrono::milliseconds limit);
/// Does `tasks` at once, and waits for them alone.
void hurry(Tasks tasks, std::chrono::milliseconds limit);
/// Drops what is requested, and interrupts what is under way.
void cancel();
/// For a job's thread that has the GIL and is about to exit with no exit handlers.
void takeLastTurn();
/// For when the job calls exit(). Waits a moment for the worker to leave Python.
void stopForGood();
/// For a forked child, which has no such thread.
void abandon();

} // namespace vramscope::agent::python_worker
