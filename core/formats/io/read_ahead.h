#pragma once

#include "core/formats/io/input.h"

namespace vramscope {

/// Reads `input` on another thread, so that reading and unpacking overlap with parsing. Nothing else may use
/// `input` while this exists, and afterwards it may be further on than was asked for.
std::unique_ptr<ByteSource> readAheadSource(Input& input);

} // namespace vramscope
