#include "app/cli/usage.h"
#include "core/base/text.h"
#include "resources/embedded.h"

namespace vramscope::cli {
namespace {

std::string roff(std::string_view text) {
    std::string escaped = "\\&"; // A line that starts with a dot would be a request.
    for (const char letter : text)
        escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
    return escaped;
}

std::string labelOf(const OptionUsage& option) {
    const std::string value = option.choices.empty() ? option.value : joined(option.choices, " | ");
    return (option.names.empty() ? "" : "\\fB" + roff(joined(option.names, ", ")) + "\\fR ") + "\\fI" +
           roff(value) + "\\fR";
}

std::string sectionOf(const CommandUsage& command) {
    std::string title = ".SS vramscope " + command.name + " [OPTIONS]";
    std::string list;
    for (const OptionUsage& option : command.options) {
        if (option.names.empty()) title += option.isRequired ? " " + option.value : " [" + option.value + "]";
        if (!command.name.empty() && !option.names.empty() && option.names.back() == "--help") continue;
        list += ".TP\n" + labelOf(option) + "\n" + roff(option.description) +
                (option.isRequired && !option.names.empty() ? ". Required.\n" : "\n");
    }
    return title + "\n" + roff(command.description) + "\n" + list;
}

} // namespace

std::string manPage(const Usage& usage) {
    constexpr std::string_view kPlace = "{{commands}}\n";
    std::string commands;
    for (const CommandUsage& command : usage) commands += sectionOf(command);
    std::string page(manPageTemplate());
    return page.replace(page.find(kPlace), kPlace.size(), commands);
}

} // namespace vramscope::cli
