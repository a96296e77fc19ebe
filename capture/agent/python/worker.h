// The only agent thread that takes the GIL, so that no other can be stuck behind the job's Python code.
#pragma once

#include <chrono>
#include <string>

namespace vramscope::agent::python_worker {

enum Task : unsigned {
    kVersions = 1U << 0, // And the rank.
    kCpuBaseline = 1U << 1,
    kCudaBaseline = 1U << 2,
    kRetryCounts = 1U << 3,
    kModuleNames = 1U << 4,
    kCheckFrames = 1U << 5,
    kHurry = 1U << 6, // Finishing soon matters more than leaving the GIL free.
};

/// Starts the thread unless it runs already. False if the job has no usable interpreter.
bool start();
/// Never blocks, so hooks may call it.
void request(unsigned tasks);
/// Waits for the requested tasks. The job may be holding the GIL, hence the limit.
void finish(std::chrono::milliseconds limit);
/// For a forked child, which has no such thread.
void abandon();

/// Says why there are no stacks, if there is a `problem`.
void reportOnFrames(const std::string& problem);

} // namespace vramscope::agent::python_worker
