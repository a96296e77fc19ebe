// The chain of work and waits, through threads, streams and collectives, that a step's time depends on.
#pragma once

#include "core/analysis/path/host_spans.h"

namespace vramscope {

using CauseTimes = std::array<Duration, static_cast<std::size_t>(PathCause::Count)>;

struct PathShare {
    PathPart part;
    Duration time = 0;         // On the path, in all its steps.
    Duration saved = kUnknown; // An estimate, were it to take no time. Another chain may then be the longest.
    PathSpan longest;
};

struct CriticalPath {
    TimeRange range; // Of its steps, on the GPU where there is one.
    std::size_t firstStep = 0;
    std::vector<CauseTimes> steps; // Empty if the recording has none.
    bool isCut = false;            // Earlier steps were left out, because they hold too many events.
    std::vector<PathSpan> spans;   // In order.
    /// The most time first. Of `causes` all have an estimate, and of `parts` the first few.
    std::vector<PathShare> causes, parts;

    std::int64_t stepCount() const { return std::max<std::int64_t>(1, std::ssize(steps)); }
};

enum class PathDetail { SpansOnly, WithEstimates };

/// Whether the recording has what it takes.
bool canHaveCriticalPath(const Recording& recording);
/// Over the typical steps that reach into `range`, or else over that range. It has no spans if it cannot be
/// found.
CriticalPath criticalPathOf(const Recording& recording, TimeRange range, PathDetail detail);

} // namespace vramscope
