// What the messages in a log allow to be said.
#pragma once

#include "core/analysis/findings/examination.h"
#include "core/analysis/findings/oom_cause.h"

namespace vramscope {

/// An out-of-memory error, or a summary that counts more of them than the log shows.
struct ReportedOom : Finding {
    MemoryReport report;
    MemoryTotals totals;
    std::optional<OomCause> cause; // Nothing if the figures are too few, or explain no failure.
    std::optional<std::int64_t> capacity;
    std::int64_t holes = kUnknown, outside = kUnknown;
    bool isCapped = false; // A cap on the process refused.
    bool hadRoom = false;  // The device had enough free, and no cap is named.

    static std::vector<ReportedOom> find(Examination& exam);
};

/// The last memory summary.
struct ReportedUse : Finding {
    MemoryReport report;
    MemoryTotals totals;
    /// How many summaries in a row, up to this one, each show more allocated than the one before, and by how
    /// much.
    std::int64_t rises = 0, growth = 0;

    static std::vector<ReportedUse> find(Examination& exam);
};

} // namespace vramscope
