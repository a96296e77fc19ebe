// What the kernel says about a process's threads.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/store/tables/threads.h"

namespace vramscope {

struct Task {
    pid_t id = 0;
    pid_t innerId = 0; // As the process sees it, in a container.
    std::string name;
};

std::vector<Task> tasksOf(pid_t pid, bool isInContainer);

struct TaskWait {
    ThreadWait kind = ThreadWait::Unknown;
    std::uintptr_t futex = 0; // For a lock, where the kernel tells.
    std::string object;       // The file that it reads or writes, or how it ended.
};

/// Where Yama hides the system call, a wait for the GIL looks like one for any lock, and files have no names.
TaskWait waitOf(pid_t pid, pid_t task);

} // namespace vramscope
