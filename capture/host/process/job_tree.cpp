#include "capture/host/process/job_tree.h"

#include <ctime>
#include <set>

#include "capture/host/process/nvml.h"
#include "capture/host/process/ranks.h"
#include "capture/protocol/records.h"

namespace vramscope {
namespace {

using Job = MachineState::Job;

double cpuSecondsOf(pid_t pid) {
    clockid_t clock{};
    return clock_getcpuclockid(pid, &clock) == 0 ? static_cast<double>(protocol::now(clock)) / 1e9 : 0;
}

class JobFinder {
public:
    JobFinder() {
        for (ProcessInfo& process : listProcesses()) {
            if (!process.usesCuda && process.torchLibrary.empty()) continue;
            order_.push_back(process.pid);
            users_.emplace(process.pid, std::move(process));
        }
    }

    std::vector<Job> run() {
        for (const pid_t pid : order_) {
            if (!listed_.contains(pid)) addTree(launcherOf(pid));
        }
        return std::move(jobs_);
    }

private:
    /// Its outermost ancestor that uses PyTorch. Above that, a parent of several ranks is one too, as mpirun
    /// is.
    pid_t launcherOf(pid_t pid) const {
        for (pid_t above = parentOf(pid); above > 0; above = parentOf(above)) {
            if (users_.contains(above)) pid = above;
        }
        const ProcessInfo& process = users_.at(pid);
        const bool hasSibling = process.rank && std::ranges::any_of(users_, [&process](const auto& entry) {
                                    return entry.second.parent == process.parent && entry.second.rank &&
                                           entry.second.rank != process.rank;
                                });
        return hasSibling && process.parent > 1 ? process.parent : pid;
    }

    void add(ProcessInfo process, bool isRank) {
        if (!listed_.insert(process.pid).second) return;
        if (const auto known = users_.find(process.pid); known != users_.end())
            process.gpuBytes = known->second.gpuBytes;
        const double cpuSeconds = cpuSecondsOf(process.pid);
        jobs_.push_back({.process = std::move(process), .isRank = isRank, .cpuSeconds = cpuSeconds});
    }

    void addTree(pid_t root) {
        const auto launcher = inspectProcess(root);
        if (!launcher || listed_.contains(root)) return;
        const std::size_t first = jobs_.size();
        add(*launcher, false);
        for (const ProcessInfo& rank : ranksStartedBy(root)) add(rank, true);
        jobs_[first].ranks = jobs_.size() - first - 1;
        for (const auto& [pid, process] : users_) {
            if (listed_.contains(pid) || !descendsFrom(pid, root)) continue;
            const auto parent =
                std::ranges::find(jobs_, process.parent, [](const Job& job) { return job.process.pid; });
            if (parent == jobs_.end() || process.gpuBytes || process.command != parent->process.command) {
                add(process, true);
            } else {
                ++parent->workers;
                listed_.insert(pid);
            }
        }
    }

    std::map<pid_t, ProcessInfo> users_; // Of PyTorch or CUDA.
    std::vector<pid_t> order_;
    std::set<pid_t> listed_;
    std::vector<Job> jobs_;
};

} // namespace

MachineState readMachineState() {
    MachineState state{.jobs = JobFinder().run()};
    const Nvml& nvml = Nvml::instance();
    for (const Nvml::Answer& answer : nvml.devices()) {
        const Nvml::Device& device = answer.device;
        const std::int64_t busy = nvml.counters(device.uuid).busy;
        const std::map<pid_t, std::int64_t> users = nvml.bytesByProcess(device.uuid);
        for (Job& job : state.jobs) {
            if (job.process.gpuBytes && users.contains(job.process.pid))
                job.gpus.push_back(state.gpus.size());
        }
        state.gpus.push_back(
            {device.name, device.used, device.total, busy != kUnknown ? std::optional(busy) : std::nullopt});
    }
    return state;
}

} // namespace vramscope
