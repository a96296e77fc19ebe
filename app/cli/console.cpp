#include <iostream>
#include <sstream>

#include "app/cli/commands.h"
#include "core/analysis/overview.h"
#include "core/base/text.h"

namespace vramscope::cli {

void say(const std::string& text) {
    std::istringstream lines(text);
    std::string message = "vramscope: ";
    for (std::string line; std::getline(lines, line);) message += printable(line) + "\n";
    std::cerr << message;
}

void sayWarnings(const Recording& recording) {
    for (const std::string& warning : warningsOf(recording)) say("note: " + warning);
}

} // namespace vramscope::cli
