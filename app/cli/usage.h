// The command line as its parser defines it, for the man page and the shells' completion.
#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace vramscope::cli {

struct OptionUsage {
    std::vector<std::string> names; // With their dashes. None for a positional argument.
    std::string value;              // Its name; empty for a flag.
    std::vector<std::string> choices;
    std::string description;
    bool isRequired = false;
};

struct CommandUsage {
    std::string name, description; // No name for the command that opens the window.
    std::vector<OptionUsage> options;
};

/// The first command is the one that opens the window, and has no name.
using Usage = std::vector<CommandUsage>;

Usage usageOf(const CLI::App& app);
/// Returns the man page in roff.
std::string manPage(const Usage& usage);
/// For the last of `words`, which follow the program's name. None where a file's name belongs.
std::vector<std::string> completionsOf(const Usage& usage, const std::vector<std::string>& words);

} // namespace vramscope::cli
