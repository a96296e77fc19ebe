// Which steps to record. The agent follows the plan by itself, so a window starts exactly at a step's edge
// however late the host is. Steps are numbered by how many were done before them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace vramscope::protocol {

struct Steps {
    std::int64_t first = 0, end = 0;

    bool contains(std::int64_t step) const { return step >= first && step < end; }
};

/// After `skip` steps, the last `active` of every `every`.
struct Cycle {
    std::int64_t every = 0; // 0 for never.
    std::int64_t active = 1, skip = 0;
    std::int64_t repeat = 0; // Counted from the job's first step. 0 for ever.

    /// The window of the period that `step` is in.
    Steps windowNear(std::int64_t step, std::int64_t firstStep) const {
        if (every <= 0 || step < skip) return {};
        const std::int64_t period = (step - skip) / every;
        if (repeat > 0 && period >= std::max<std::int64_t>(0, firstStep - skip) / every + repeat) return {};
        const std::int64_t end = skip + (period + 1) * every;
        return {end - active, end};
    }
};

enum class Sources : std::uint8_t { None, AllButKernels, All };

enum class CensusReason : std::uint32_t { Request, Attach, Leak, Oom, Detach, Exit, Count };

struct Plan {
    Cycle main, memory;
    Steps onDemand;
    std::int64_t firstStep = 0;
    std::int64_t countFrom = 0; // Steps that end before this time do not count.
    bool hasWindows = false;    // Otherwise everything is recorded, and the host finds the steps.
    bool neverPauses = false;
    bool stepsAreGiven = false; // By vramscope.step(), and not by optimizers.
    bool takesCensuses = true;
    double budget = 0; // In per cent. With one, the agent chooses the steps, and there are no windows.

    bool hasBudget() const { return budget > 0; }
    /// Whether the agent says where steps end.
    bool countsSteps() const { return hasWindows || hasBudget(); }

    Sources sourcesFor(std::int64_t step) const {
        if (neverPauses || onDemand.contains(step) || main.windowNear(step, firstStep).contains(step))
            return Sources::All;
        return memory.windowNear(step, firstStep).contains(step) ? Sources::AllButKernels : Sources::None;
    }
};

} // namespace vramscope::protocol
