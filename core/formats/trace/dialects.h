// Ascend's and RPD's traces have no categories. There, the name of an event's process says what it is.
#pragma once

#include "core/formats/trace/trace.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::trace {

/// Turns the trace's spans into device work and calls. Those that no dialect explains become plain ranges,
/// with a notice. Throws ForeignFile for XLA's trace.
void placeSpans(Trace& trace, RecordingBuilder& builder);

} // namespace vramscope::trace
