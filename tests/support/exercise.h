#pragma once

#include "core/store/recording.h"

namespace vramscope::testing {

/// Opens a file's content and works out all that a user can ask of it. Returns false if it was refused, and
/// aborts if it opened but cannot be saved and opened again with the same numbers.
bool exercise(std::string_view bytes);

/// The message, or nothing if it opens.
std::string refusalOf(std::string_view bytes);

} // namespace vramscope::testing
