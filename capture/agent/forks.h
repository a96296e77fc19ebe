// What happens to the agent when the job forks. A child never goes on with its parent's capture. In a
// launched job, one that may be a worker calls the launcher for a capture of its own.
#pragma once

#include <string>

namespace vramscope::agent::forks {

/// False if the agent could not be made safe for a fork. `launcher` is empty if the job was not launched.
bool watch(const std::string& launcher, void (*onExit)(int status));

} // namespace vramscope::agent::forks
