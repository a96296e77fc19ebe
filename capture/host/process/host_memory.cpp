#include "capture/host/process/host_memory.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "capture/host/process/ranks.h"
#include "core/base/cgroup.h"

namespace vramscope {
namespace {

/// From lines such as "Pss_Anon:  12 kB".
std::map<std::string, std::int64_t> kilobyteFields(const std::string& path) {
    std::map<std::string, std::int64_t> fields;
    std::ifstream file(path);
    for (std::string line, name; std::getline(file, line);) {
        if (std::int64_t value = 0; std::istringstream(line) >> name >> value) fields[name] = value * 1024;
    }
    return fields;
}

std::string procFile(pid_t pid, const char* name) {
    return "/proc/" + std::to_string(pid) + "/" + name;
}

std::optional<HostUsage> usageOf(pid_t pid) {
    std::int64_t size = 0;
    std::int64_t resident = 0;
    std::int64_t shared = 0;
    if (!(std::ifstream(procFile(pid, "statm")) >> size >> resident >> shared) || resident == 0)
        return std::nullopt;
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    return HostUsage{.resident = resident * page,
                     .anonymous = std::max<std::int64_t>(0, resident - shared) * page};
}

struct Proportional {
    std::int64_t all, shared;
};

/// Where the kernel does not give it, the process's private memory stands in.
std::optional<Proportional> proportionalSizeOf(pid_t pid) {
    auto fields = kilobyteFields(procFile(pid, "smaps_rollup"));
    if (fields.contains("Pss_Anon:"))
        return Proportional{fields["Pss_Anon:"] + fields["Pss_Shmem:"], fields["Pss_Shmem:"]};
    const auto usage = usageOf(pid);
    return usage ? std::optional(Proportional{usage->anonymous, 0}) : std::nullopt;
}

} // namespace

std::vector<pid_t> workersOf(pid_t pid) {
    std::vector<pid_t> workers = listPids();
    // The Python package starts us below the job.
    std::erase_if(workers, [pid](pid_t other) { return other == getpid() || !descendsFrom(other, pid); });
    return workers;
}

std::optional<HostUsage> residentMemoryOf(pid_t pid, const std::vector<pid_t>& workers) {
    std::optional<HostUsage> usage = usageOf(pid);
    if (!usage) return usage;
    for (const pid_t worker : workers) usage->workers += usageOf(worker).value_or(HostUsage()).anonymous;
    return usage;
}

std::int64_t roomLeftFor(pid_t pid) {
    auto machine = kilobyteFields("/proc/meminfo");
    const std::int64_t available = machine.contains("MemAvailable:") ? machine["MemAvailable:"] : INT64_MAX;
    const auto group = cgroupMemory(std::to_string(pid));
    return group ? std::min(available, group->limit - group->used + group->fileCache) : available;
}

std::vector<ShareOfMemory> hostSharesOf(pid_t pid) {
    const auto own = proportionalSizeOf(pid);
    if (!own) return {};
    auto machine = kilobyteFields("/proc/meminfo");
    std::vector<ShareOfMemory> shares{{kCpu, ShareKind::OwnProcess, own->all, pid},
                                      {kCpu, ShareKind::SharedMemory, own->shared, pid},
                                      {kCpu, ShareKind::Capacity, machine["MemTotal:"]}};
    if (const auto group = cgroupMemory(std::to_string(pid)); group && group->limit < machine["MemTotal:"]) {
        shares.insert(shares.end(), {{kCpu, ShareKind::Limit, group->limit},
                                     {kCpu, ShareKind::Used, group->used},
                                     {kCpu, ShareKind::FileCache, group->fileCache}});
    } else {
        const std::int64_t cache = machine["Cached:"] + machine["Buffers:"] - machine["Shmem:"];
        shares.insert(shares.end(), {{kCpu, ShareKind::Used, machine["MemTotal:"] - machine["MemFree:"]},
                                     {kCpu, ShareKind::FileCache, std::max<std::int64_t>(0, cache)}});
    }
    for (const pid_t other : workersOf(pid)) {
        std::string name;
        std::getline(std::ifstream(procFile(other, "comm")), name);
        if (const auto size = proportionalSizeOf(other))
            shares.push_back({kCpu, ShareKind::Worker, size->all, other, name});
    }
    return shares;
}

} // namespace vramscope
