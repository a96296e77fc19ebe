// One verdict on a job that makes no progress, from where each of its ranks stands.
#pragma once

#include "core/analysis/hangs/standing.h"
#include "core/analysis/hangs/waits.h"

namespace vramscope {

enum class HangCause : std::uint8_t {
    Blocked, // Its thread waits, for no other rank.
    Busy,    // Its thread runs, and gets to no operator.
    Gil,
    Worker,
    DeadWorker,
    Stopped,
    Absent, // Only its log is known: it has not come to the collective.
    Mismatch,
    Overtaken,
    Unseen,
    Circle,
    Collective, // No rank can be blamed.
    Count
};

constexpr EnumNames<HangCause> namesOf(HangCause) {
    return {"blocked", "busy",     "gil",        "worker",  "dead_worker", "stopped",
            "absent",  "mismatch", "unfinished", "missing", "circle",      "collective"};
}

struct Culprit {
    std::int64_t rank = 0;
    HangCause cause = HangCause::Blocked;
    std::optional<ThreadView> thread;     // Its leading one.
    std::optional<ThreadView> blocker;    // The thread with the GIL, or the worker.
    std::optional<LoggedCollective> call; // Its oldest that is unfinished, or else its last.

    std::optional<Site> site() const;
};

struct JobHang {
    std::vector<Culprit> culprits; // In order of their ranks. Empty if no rank can be blamed.
    Waits waits;
    /// Those that wait for other ranks, each with its leading thread.
    std::vector<Culprit> waiters;
    Ranks missing; // Of the job's ranks, those with neither threads nor a log.
    Duration waited = kUnknown, usualStep = kUnknown;
    Timestamp time = 0;
    bool isOfDumps = false;
    bool isOfOneRank = false; // Only one of the job's several ranks was looked at.
    bool hasRanks = false;

    HangCause cause() const { return culprits.empty() ? HangCause::Collective : culprits[0].cause; }
};

/// Nothing for a job that gets on, or that is only idle. Each rank may come once.
std::optional<JobHang> hangOf(const std::vector<const Standing*>& ranks);

} // namespace vramscope
