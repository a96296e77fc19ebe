#include "app/cli/terminal/console.h"

#include <iostream>
#include <sstream>

#include "core/analysis/query/overview.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/present/words/notices.h"

namespace vramscope::cli {

namespace {

void writeMessage(const char* level, const std::string& text) {
    std::istringstream stream(text);
    std::vector<std::string> lines;
    for (std::string line; std::getline(stream, line);) lines.push_back(printable(line));
    const std::string message = joined(lines, "\n");
    // One write keeps the messages of several threads apart.
    std::cerr << (messagesAreJson() ? dumpJson({{"level", level}, {"text", message}})
                                    : "vramscope: " + message) +
                     "\n";
}

} // namespace

bool messagesAreJson() {
    const char* form = std::getenv("VRAMSCOPE_MESSAGES");
    return form != nullptr && std::string_view(form) == "json";
}

void say(const std::string& text) {
    writeMessage("warning", text);
}

void inform(const std::string& text) {
    writeMessage("info", text);
}

void note(const std::string& text) {
    writeMessage("info", "note: " + text);
}

void sayWarnings(const Recording& recording) {
    for (const std::string& warning : warningsOf(recording)) note(warning);
}

} // namespace vramscope::cli
