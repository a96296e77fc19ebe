// Follows the waits in collectives from rank to rank, across process groups, to those that wait for nobody.
#pragma once

#include "core/analysis/hangs/collective_log.h"

namespace vramscope {

using Ranks = std::vector<std::int64_t>; // In order.

/// Ranks whose oldest unfinished call is the same one.
struct SharedWait {
    LoggedCollective call;
    std::string groupDescription;
    Ranks ranks, waitsFor;
    bool hasSeveralLines = false; // The ranks have called it from different ones.
};

struct Waits {
    /// The largest first.
    std::vector<SharedWait> waits;
    /// The different calls that ranks have made under one number, the one taken for right first.
    std::vector<SharedWait> mismatch;

    // The ranks at the root. A rank is in at most one of these.
    Ranks mismatched;
    Ranks absent;    // Others wait for them, and they have nothing unfinished.
    Ranks overtaken; // They have not finished a collective that others have, so their GPU has stopped.
    Ranks unseen;    // Others wait for them, and they have no log.
    Ranks circle;    // Only where there is no other root: they wait for each other in different groups.
};

Waits followWaits(const std::map<std::int64_t, const CollectiveLog*>& logs);

} // namespace vramscope
