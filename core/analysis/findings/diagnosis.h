#pragma once

#include <variant>

#include "core/analysis/findings/allocator_churn.h"
#include "core/analysis/findings/data_wait.h"
#include "core/analysis/findings/exposed_communication.h"
#include "core/analysis/findings/garbage.h"
#include "core/analysis/findings/gpu_costs.h"
#include "core/analysis/findings/hang.h"
#include "core/analysis/findings/held_frees.h"
#include "core/analysis/findings/held_too_long.h"
#include "core/analysis/findings/host_leak.h"
#include "core/analysis/findings/idle_gpu.h"
#include "core/analysis/findings/idle_reserve.h"
#include "core/analysis/findings/interruptions.h"
#include "core/analysis/findings/leaking_site.h"
#include "core/analysis/findings/oom.h"
#include "core/analysis/findings/peak.h"
#include "core/analysis/findings/reported.h"
#include "core/analysis/findings/retries.h"
#include "core/analysis/findings/slow_line.h"
#include "core/analysis/findings/slow_steps.h"
#include "core/analysis/findings/stored_exception.h"
#include "core/analysis/findings/stream_caches.h"

namespace vramscope {

/// The one list of findings. Each has a static `find` that takes a Recording, an Examination or a
/// TimeExamination. They are looked for in this order, which is also that of their urgency. Those about time
/// stand together, ranked by what they cost.
using AnyFinding =
    std::variant<Hang, Oom, ReportedOom, LeakingSite, Garbage, StoredException, HostLeak, StreamCaches,
                 Retries, AllocatorChurn, IdleReserve, HeldFrees, IdleGpu, DataWait, SlowLine, PageableCopies,
                 Throttling, CostlyGraphOperator, ExposedCommunication, Recompiles, CollectorPauses,
                 FrequentSaves, SlowSteps, HeldTooLong, Peak, ReportedUse>;

/// Something that could not be looked for.
struct Limit {
    enum class Kind { Time, Settings, Holders, History, FewSteps };

    Kind kind;
    std::optional<Lack> lack;
    std::size_t steps = 0; // For FewSteps.
    bool areRequests = false;
};

/// What the recording allowed to be looked for.
struct Examined {
    bool ooms = false, leaks = false, cpuTime = false;
    bool stages = false; // They need stacks.
    bool usesGpu = false, gpuTime = false;
};

struct Diagnosis {
    std::vector<AnyFinding> findings; // The most urgent first. OOMs are in order of time.
    std::vector<Limit> limits;
    Examined examined;
};

/// `capacity` is the size of each GPU, for a file that does not give it.
Diagnosis diagnose(const Recording& recording, std::optional<std::int64_t> capacity = {});

} // namespace vramscope
