#pragma once

#include "core/analysis/memory/holders.h"
#include "core/analysis/selection.h"

namespace vramscope {

/// Those about memory are in order of urgency. Those about time, from DataWait on, are ranked by what they
/// cost.
enum class FindingKind {
    Oom,
    Leak,
    Retries,
    Reserved,
    HeldFrees,
    DataWait,
    Synchronisation,
    LaunchOverhead,
    CpuWork,
    Communication,
    SlowSteps,
    Peak
};

enum class OomCause { Capacity, Fragmentation, PrivatePool, OutsideTorch, Leak };

struct Finding {
    FindingKind kind = FindingKind::Peak;
    int device = kCpu;
    std::string title;   // "Leak"
    std::string message; // One plain sentence with numbers, or two.
    std::vector<std::string> details;
    std::string remedy;

    /// The place: what to select, and the moment whose memory to show.
    MemoryEventId subject;
    Timestamp time = 0;
    bool isInSegments = false; // It shows best in the segment map.
    /// For a finding about time, in place of the subject.
    Selection event;
    std::optional<TimeRange> range;

    std::optional<OomCause> cause;
    Site site;                                                 // Of the line to blame, if there is one.
    std::vector<std::pair<const char*, std::int64_t>> figures; // By JSON key. Any may be kUnknown.
    std::vector<Holder> holders;
    std::vector<Holder> categories;       // Of the peak.
    std::optional<std::string> allocConf; // Settings that a replay shows to help.

    std::int64_t figure(std::string_view key) const {
        const auto found = std::find_if(figures.begin(), figures.end(),
                                        [key](const auto& entry) { return entry.first == key; });
        return found != figures.end() ? found->second : kUnknown;
    }
};

} // namespace vramscope
