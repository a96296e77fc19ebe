// The processes of a distributed job.
#pragma once

#include "capture/host/process/processes.h"

namespace vramscope {

class RankChoice {
public:
    /// Chooses all ranks.
    RankChoice() = default;
    /// From "0,2-3". Throws Error.
    explicit RankChoice(const std::string& text);

    bool contains(std::int64_t rank) const;
    /// -1 if all are chosen.
    std::int64_t highest() const;
    /// Throws Error if a chosen rank does not exist.
    void requireWithin(std::int64_t worldSize, const std::string& advice = {}) const;

private:
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

bool descendsFrom(pid_t pid, pid_t ancestor);
/// Whether `process` only inherited its rank from `other`, as a data loader's worker does.
bool inheritsRank(const ProcessInfo& process, const ProcessInfo& other);

/// The ranks below a launcher, in order. None if it is not one. Their numbers may be missing or inherited.
std::vector<ProcessInfo> ranksStartedBy(pid_t launcher);

/// The first rank below `launcher`, or that process itself if it has none. It is for a viewer that shows one
/// process.
pid_t firstRankOr(pid_t launcher);

/// How many ranks a command will start on all machines: what it tells torchrun, or for a plain Python script
/// what our own environment says. Nothing if it cannot be told.
std::optional<std::int64_t> worldSizeOf(const std::vector<std::string>& command);

} // namespace vramscope
