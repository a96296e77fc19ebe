// What `MemoryTracker.save_stats` pickles.
#pragma once

#include "core/formats/pickle/document.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::logs {

bool isMemoryTracker(const pickle::Document& document, pickle::Value root);
/// Throws Unreadable.
void importMemoryTracker(const pickle::Document& document, pickle::Value root, RecordingBuilder& builder);

} // namespace vramscope::logs
