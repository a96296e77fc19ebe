#pragma once

#include <vector>

#include "core/formats/io/input.h"
#include "core/formats/io/unread.h"
#include "core/formats/messages/log_lines.h"
#include "core/formats/messages/wordings.h"
#include "core/ingest/symbols.h"

namespace vramscope::messages {

struct Sighting {
    Message message;
    Writer writer;
    StackId stack; // From the traceback above it.
};

/// Finds PyTorch's messages in text of any length. Counts into `unread` the lines that seem to hold one, but
/// cannot be read. Throws Unreadable past the limits.
std::vector<Sighting> scanLog(Input& input, Symbols& symbols, Unread& unread);

} // namespace vramscope::messages
