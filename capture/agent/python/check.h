#pragma once

namespace vramscope::agent::python_check {

/// Has the interpreter run a known function, and turns the reading of frames on if they show just that.
/// Sends a notice if they do not. Needs the GIL.
void enableFrames();
/// For a job whose interpreter cannot be called at all.
void reportUnusable();

} // namespace vramscope::agent::python_check
