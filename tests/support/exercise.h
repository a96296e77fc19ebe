#pragma once

#include "core/store/recording.h"

namespace vramscope::testing {

/// How many of `rounds` of random damage to do. A sanitizer makes each several times as slow, so under one a
/// quarter run.
int affordable(int rounds);

/// Opens a file's content and works out all that a user can ask of it. Returns false if it was refused, and
/// aborts if it opened but cannot be saved and opened again with the same numbers.
bool exercise(std::string_view bytes);

/// The message, or nothing if it opens.
std::string refusalOf(std::string_view bytes);

} // namespace vramscope::testing
