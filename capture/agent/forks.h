// What happens to the agent when the job forks. A child never goes on with its parent's capture. In a
// launched job, it calls the launcher for one of its own once it starts CUDA or a process group, calls an
// optimizer, or imports PyTorch. Until then it has no thread of ours, since many a job forks to get a process
// that has none.
#pragma once

#include <string>

namespace vramscope::agent::forks {

/// False if the agent could not be made safe for a fork. `launcher` is empty if the job was not launched.
bool watch(const std::string& launcher, void (*onExit)(int status));

} // namespace vramscope::agent::forks
