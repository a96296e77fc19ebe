#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/file.h"

namespace vramscope {

struct Command {
    std::vector<std::string> words;
    std::string folder;                             // Ours if empty.
    std::map<std::string, std::string> environment; // Added to ours.
    int inputFd = -1, outputFd = -1, errorFd = -1;  // Ours if negative.
    bool hasOwnGroup = false;                       // A process group of its own keeps Ctrl-C from the child.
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

struct Outcome {
    int status;
    std::string output, errors;
};

/// Runs a command with no input, and waits for its end. Throws Error.
Outcome runToEnd(const std::vector<std::string>& words, bool hasOwnGroup = false);

/// What has been written to a file in memory, without the last line's end.
std::string textOf(const UniqueFd& memfd);

} // namespace vramscope
