#pragma once

#include <string>

namespace vramscope::agent::python_check {

/// Has the interpreter run a known function, and turns the reading of frames on if they show just that.
/// Returns why not, or nothing. Needs the GIL.
std::string enableFrames();

} // namespace vramscope::agent::python_check
