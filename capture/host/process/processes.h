// What /proc says about processes. Nothing here touches them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "capture/protocol/rank_variables.h"
#include "capture/protocol/support.h"

namespace vramscope {

struct ProcessInfo {
    pid_t pid = 0;
    pid_t innerPid = 0; // As it sees itself, in a container.
    pid_t tracer = 0;
    pid_t parent = 0;
    uid_t uid = 0;
    std::string user;
    std::string command;
    std::int64_t residentBytes = 0;
    std::optional<std::int64_t> gpuBytes;
    std::optional<std::int64_t> rank, worldSize;
    std::optional<std::int64_t> localRank; // Set by torchrun and the like, and not by Slurm or MPI.
    bool isSuspended = false;
    bool hidesEnvironment = false; // setproctitle overwrites the environment that /proc shows.
    support::CacheBypass cacheBypass = support::CacheBypass::None;

    // From its memory map, which only its owner and root can read. Paths are empty if not loaded.
    bool isReadable = false;
    bool isPython = false;
    bool usesCuda = false;
    std::string torchLibrary;
    std::string cuptiLibrary;

    void setRank(const protocol::RankVariables& variables);
    bool isAttachable() const { return isPython || usesCuda || !torchLibrary.empty(); }
};

/// Nothing if there is no such process, or it has ended. A thread's id gives its process.
std::optional<ProcessInfo> inspectProcess(pid_t pid);

/// All but kernel threads and ourselves: PyTorch and CUDA first, then Python, each by memory.
std::vector<ProcessInfo> listProcesses();

/// The files that it has mapped as libraries.
std::vector<std::string> librariesOf(pid_t pid);
/// Whether it has the threads of a torch.distributed process group, which a forked child does not inherit.
bool hasProcessGroup(pid_t pid);

std::vector<pid_t> listPids();
/// 0 if it has none, or has gone.
pid_t parentOf(pid_t pid);

/// One line of JSON, for `vramscope processes`. Its keys are a public interface.
std::string processLine(const ProcessInfo& process);
/// Passes over lines of other kinds.
std::vector<ProcessInfo> parseProcessLines(const std::string& text);

} // namespace vramscope
