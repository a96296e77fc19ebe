#pragma once

#include "core/ingest/recording_builder.h"

namespace vramscope::logs {

/// Writes a log that has totals after each operator, but no times and no blocks. Operator n takes tick n.
class OperatorLog {
public:
    /// `initial` is what was there before the first operator.
    OperatorLog(RecordingBuilder& builder, const MemoryTotals& initial);

    /// `peak` is the most that was allocated while it ran, if known. Any rise counts as its allocation.
    void add(std::string_view name, const MemoryTotals& after, std::int64_t peak = kUnknown);

private:
    void moveTo(const MemoryTotals& totals, Timestamp time, SliceId op);

    RecordingBuilder& builder_;
    TrackId track_;
    MemoryTotals totals_;
    Timestamp next_ = 0;
};

} // namespace vramscope::logs
