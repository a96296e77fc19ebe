#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The text of a frame's line, if its Python file is at hand: at its own path, or in `folder`. Empty if not,
/// or if the file has changed so that the line is no longer in a function of that name.
std::string sourceLineOf(const Recording& recording, const StackNode& frame, const std::string& folder);
std::string sourceLineOf(std::string_view file, int line, std::string_view function,
                         const std::string& folder);

} // namespace vramscope
