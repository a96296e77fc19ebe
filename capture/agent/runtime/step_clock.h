// Counts the job's steps and switches the sources at their edges, on the thread that ended the step.
#pragma once

#include <optional>

#include "capture/protocol/plan.h"

namespace vramscope::agent::step_clock {

/// Begins the plan's first step. `switchTo` is called whenever the next step needs other sources.
void start(const protocol::Plan& plan, void (*switchTo)(protocol::Sources));
/// Takes no lock, so a forked child may call it.
void stop();

/// For the control thread. Under a budget, it gives the sources to switch to in the middle of a step.
std::optional<protocol::Sources> poll();
enum class Affordable { Now, Later, Never };
/// Whether a budget allows a pause of this length. Samples make way for one that has to wait.
Affordable judgePause(std::int64_t nanoseconds);

bool countsOptimizers();
/// For a thread's outermost Optimizer.step().
void onOptimizerBegin(std::uint64_t optimizer, bool jumpsBack);
void onOptimizerEnd();
/// For vramscope.step().
void onGivenStep();

/// Adds a window, unless the last one on demand has yet to end. A window whose first step has passed starts
/// with the next step.
void recordOnDemand(protocol::Steps steps);

} // namespace vramscope::agent::step_clock
