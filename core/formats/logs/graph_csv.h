// DeepSpeed's `node,memory,delta,max_mem` table, as written or as a spreadsheet has saved it since.
#pragma once

#include "core/ingest/recording_builder.h"

namespace vramscope::logs {

/// Whether one of the first lines is its header.
bool isGraphCsv(std::string_view start);
/// Throws Unreadable.
void importGraphCsv(std::string_view text, RecordingBuilder& builder);

} // namespace vramscope::logs
