// Reads an array of events of any length, on several threads.
//
// The text is cut into pieces at what looks like the gap between two events, and each piece is parsed as an
// array of its own. Only one that fails goes through the repairer. A cut that was really inside an event
// shows as an unfinished event at the end of its piece; that is then read again together with the next piece.
#pragma once

#include "core/formats/io/input.h"
#include "core/formats/json/repairs.h"
#include "core/formats/trace/trace.h"
#include "core/ingest/symbols.h"

namespace vramscope::trace {

inline constexpr std::size_t kPieceBytes = 512 << 10;

/// `input` is just after the opening bracket. Returns all that follows the closing one, or nothing if there
/// is none. With `mustBeTrace`, an array that does not start with trace events is refused as a ForeignFile.
std::optional<std::string> readEvents(Input& input, bool mustBeTrace, Trace& trace, Symbols& symbols,
                                      json::Repairs& repairs, std::size_t pieceBytes = kPieceBytes);

} // namespace vramscope::trace
