// Each kind of collective's size and time, with waiting for other ranks told apart from transfer.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The calls with one name and size in one process group.
struct CollectiveKey {
    std::string name, group;
    std::int64_t bytes = kUnknown, groupSize = kUnknown;

    auto operator<=>(const CollectiveKey&) const = default;
};

/// Each call's time on one rank, in order.
using CollectiveCalls = std::map<CollectiveKey, std::vector<TimeRange>>;

/// Where the recording gives no sizes, its collectives still have their names and times.
CollectiveCalls collectiveCallsOf(const Recording& recording, TimeRange range);

struct CollectiveTime {
    CollectiveKey key;
    std::int64_t calls = 0;
    Duration time = 0;            // The mean over the ranks, like the next.
    Duration transfer = kUnknown; // The rest of the time is waiting.
    /// The transfer is each call's time on the rank that came last. Otherwise it is that of the quickest
    /// call.
    bool isFromAllRanks = false;
    TimeRange longest;

    /// In bytes a second.
    std::optional<double> busBandwidth() const;
};

/// The most time first.
std::vector<CollectiveTime> collectiveTimesOf(const std::vector<const CollectiveCalls*>& ranks);

} // namespace vramscope
