#pragma once

#include <string>
#include <vector>

namespace vramscope::cli {

/// Becomes vramscope-gui.
[[noreturn]] void openWindow(std::vector<std::string> arguments);
[[noreturn]] void runWindowProgram(std::vector<std::string> arguments);
/// Whether there is a display, and the window's program is installed.
bool canOpenWindow();

} // namespace vramscope::cli
