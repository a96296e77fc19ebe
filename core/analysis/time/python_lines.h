// Which of the job's lines the samples of its stacks put the time outside operators down to.
#pragma once

#include <functional>

#include "core/analysis/memory/site.h"
#include "core/analysis/time/cpu_waits.h"

namespace vramscope {

struct LineTime {
    enum class Part : std::uint8_t {
        Step,    // On a thread that the step goes through.
        Loading, // The same, inside a DataLoader.
        Worker,  // In a DataLoader's worker.
        Gil,     // On another thread, which held the GIL while the step waited for it.
    };

    Site site;
    Part part = Part::Step;
    Duration time = 0;
    Duration running = 0, sleeping = 0; // Of that time. In the rest, it waited for something.
    std::int64_t steps = 0;             // In how many it was seen.
    bool callsOperators = false;        // Other lines of its function do, so it is in the loop itself.
    TimeRange longest;
};

/// The most time first. A sample counts if it was taken in `range`, and `counts` takes its moment. Left out
/// are PyTorch's own Python code, and what is a phase of its own, such as compiling and saving.
std::vector<LineTime> pythonLinesOf(const Recording& recording, const CpuWaits& waits, TimeRange range,
                                    const std::function<bool(Timestamp)>& counts = {});

/// The line of those parts that takes most of their time, if it takes at least a third.
std::optional<LineTime> leadingLine(const std::vector<LineTime>& lines,
                                    std::initializer_list<LineTime::Part> parts);

} // namespace vramscope
