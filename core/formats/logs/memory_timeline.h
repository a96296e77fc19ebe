// What `export_memory_timeline` writes: rows of [time, action, bytes, category], or [times, sizes by
// category].
#pragma once

#include "core/formats/json/repairs.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::logs {

/// `text` starts after the outermost bracket. Throws Unreadable.
void importMemoryTimeline(std::string_view text, RecordingBuilder& builder, json::Repairs& repairs);

} // namespace vramscope::logs
