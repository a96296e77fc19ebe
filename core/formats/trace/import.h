#pragma once

#include "core/formats/trace/call_replay.h"

namespace vramscope::trace {

/// Makes a recording of the trace alone, and uses the trace up.
void import(Trace& trace, RecordingBuilder& builder, Progress& progress);

// Its stages, for joining a trace with a snapshot.

/// Returns the range of the events, on the trace's clock.
TimeRange prepare(Trace& trace, Metadata& metadata);
/// What turns the trace's times into Unix time, if it says.
std::optional<Duration> unixOffset(const Trace& trace, TimeRange range);
/// Writes all but the memory events, which it returns. `origin` is the recording's start, on the trace's
/// clock.
MemoryChanges importActivity(Trace& trace, Timestamp origin, RecordingBuilder& builder, Progress& progress);
void importMemory(MemorySpace device, std::span<const MemoryEvent> changes, RecordingBuilder& builder);

} // namespace vramscope::trace
