// What /proc and the cgroup say about a job's memory on the host.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/store/tables/census.h"
#include "core/store/tables/host_usage.h"

namespace vramscope {

struct ShareOfMemory {
    MemorySpace space;
    ShareKind kind;
    std::int64_t bytes;
    pid_t pid = 0;
    std::string name;
};

/// The processes below it, such as loader workers. It looks at all of the machine's.
std::vector<pid_t> workersOf(pid_t pid);

/// With no time. It costs the job nothing.
std::optional<HostUsage> residentMemoryOf(pid_t pid, const std::vector<pid_t>& workers);

/// What the process could still take, under its cgroup's limit and on the machine.
std::int64_t roomLeftFor(pid_t pid);

/// Processes count by proportional set size, without mapped files. The kernel walks their page tables for
/// that.
std::vector<ShareOfMemory> hostSharesOf(pid_t pid);

} // namespace vramscope
