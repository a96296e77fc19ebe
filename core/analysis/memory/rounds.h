// The repetitions of a job, at whose ends its memory should be the same each time.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct Rounds {
    std::vector<std::size_t> ends; // As moments: the number of memory events up to each.
    bool areSteps = false;         // The recording's own.
    bool areRequests = false;      // Of a server. They are then its steps.
    bool isOfLoop = false;         // Found from a line that allocates again and again.
    bool reachesEnd = true;        // No other kind of round follows.
    bool areListings = false;      // Of the blocks that were made between a budget's samples.
    bool endsMidway = false;       // The last end is not that of a whole round.
    std::vector<std::int64_t>
        stepsDone; // By each end, where rounds lie several steps apart. Otherwise empty.

    std::int64_t stepsBetween(std::size_t first, std::size_t last) const {
        return stepsDone.empty() ? static_cast<std::int64_t>(last - first)
                                 : std::max<std::int64_t>(1, stepsDone[last] - stepsDone[first]);
    }
};

/// The steps or requests, and also the model's calls if there are more of those, as in an evaluation. Without
/// either, the job's main loop.
std::vector<Rounds> roundsUpTo(const Recording& recording, const SpaceMemory& memory, std::size_t moment);
/// The moments at which a capture under a budget listed the blocks that had outlived unsampled steps.
Rounds listedRoundsUpTo(const Recording& recording, const SpaceMemory& memory, std::size_t moment);

} // namespace vramscope
