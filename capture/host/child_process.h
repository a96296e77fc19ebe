#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace vramscope {

struct Command {
    std::vector<std::string> words;
    std::string folder;                             // Ours if empty.
    std::map<std::string, std::string> environment; // Added to ours.
    int errorFd = -1;                               // Ours if negative.
};

/// Never ends the child: a job outlives its viewer.
class ChildProcess {
public:
    /// Throws Error.
    explicit ChildProcess(const Command& command);

    pid_t pid() const { return pid_; }
    /// Its exit status, as a shell would give it, if it has ended.
    std::optional<int> poll() { return reap(false); }
    int wait() { return reap(true).value_or(1); }

private:
    std::optional<int> reap(bool block);

    pid_t pid_ = 0;
    std::optional<int> status_;
};

/// The null-terminated array that exec takes.
std::vector<char*> argumentPointers(std::vector<std::string>& texts);

/// Runs a command to its end. Returns its exit status and what it wrote to standard error.
std::pair<int, std::string> runForErrors(const std::vector<std::string>& words);

} // namespace vramscope
