// What capture can do on this machine or in a job, found out without touching the job.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace vramscope {

struct Check {
    enum Verdict { Works, Limited, Broken };

    Verdict verdict;
    std::string subject;
    std::string finding; // With the remedy, unless it works.
};

std::vector<Check> checkMachine();
/// Throws Error if it is no process that we could attach to.
std::vector<Check> checkProcess(pid_t pid);

} // namespace vramscope
