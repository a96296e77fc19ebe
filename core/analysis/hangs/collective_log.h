// One rank's latest collectives, in a form that needs no recording.
#pragma once

#include "core/analysis/memory/site.h"

namespace vramscope {

struct LoggedCollective {
    std::string group, name, inputs;
    std::int64_t sequence = 0;
    bool isPointToPoint = false, isFinished = false;
    std::optional<Site> site;
    std::int64_t calledAt = 0; // Unix time.
};

struct LoggedGroup {
    std::string description;
    std::string members; // As text, since thousands of ranks each list thousands.
    std::int64_t completed = kUnknown;
    /// If it was destroyed and made again under its name, the Unix time of the new one's first call.
    std::optional<std::int64_t> restartedAt;
};

struct CollectiveLog {
    std::map<std::string, LoggedGroup> groups;
    /// In the order of their calls: for each group, the last few that finished and the first that did not.
    std::vector<LoggedCollective> calls;
    /// The third longest time between two calls, which a start or one checkpoint does not change.
    Duration longPause = kUnknown;

    /// The oldest that is not finished, or null.
    const LoggedCollective* firstUnfinished() const;
    /// Other ranks have called a group that was made again. If this one has not, its calls are the old
    /// group's.
    void forgetOldGroup(const std::string& name, std::int64_t restartedAt);
};

/// As the first process's first reading from `since` on gave it. Nothing if there is none.
std::optional<CollectiveLog> collectiveLogOf(const Recording& recording, Timestamp since);

} // namespace vramscope
