#include "app/cli/terminal/console.h"

#include <iostream>
#include <sstream>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/words/notices.h"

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
