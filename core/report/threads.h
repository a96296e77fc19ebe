// Every thread's stack, for the terminal and for JSON.
#pragma once

#include "core/base/json.h"
#include "core/present/words/threads.h"

namespace vramscope {

/// The rows of `threads`. The keys are a public interface.
Json threadsJson(const Recording& recording);

/// Each group with its frames. With `mostFrames`, those around the job's own line are kept.
std::vector<std::string> threadLines(const std::vector<ThreadGroup>& groups, std::size_t columns,
                                     std::size_t mostFrames = SIZE_MAX);
/// As many telling groups as fit in `room` lines, a line each, with a count of the rest.
std::vector<std::string> briefThreadLines(const std::vector<ThreadGroup>& groups, std::size_t columns,
                                          std::size_t room);

} // namespace vramscope
