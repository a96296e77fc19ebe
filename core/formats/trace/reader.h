#pragma once

#include "core/formats/trace/event_reader.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::trace {

struct ReadOptions {
    bool keepsUserMetadata = false;
    std::size_t pieceBytes = kPieceBytes;
};

/// `input` is at the opening brace or bracket. What the file says of the job goes into the builder's
/// metadata. Throws Unreadable.
Trace read(Input& input, const ReadOptions& options, RecordingBuilder& builder, json::Repairs& repairs);

} // namespace vramscope::trace
