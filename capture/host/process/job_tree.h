// The machine's GPUs and PyTorch jobs, from /proc and NVML. Nothing here touches a job.
#pragma once

#include <map>

#include "capture/host/process/processes.h"

namespace vramscope {

struct MachineState {
    struct Gpu {
        std::string name;
        std::int64_t used = 0, total = 0; // 0 if NVML gives no figures.
        std::optional<std::int64_t> busyPercent;
    };
    struct Job {
        ProcessInfo process;
        bool isRank = false;           // Or another child of the nearest job above that is not one.
        std::size_t ranks = 0;         // That follow it.
        std::size_t workers = 0;       // Forks that use no GPU, as a data loader's are. They have no row.
        std::vector<std::size_t> gpus; // Places in `gpus`.
        double cpuSeconds = 0;         // Since it started.
    };

    std::vector<Gpu> gpus;
    std::vector<Job> jobs; // The largest first, and each launcher before its ranks.
};

MachineState readMachineState();

} // namespace vramscope
