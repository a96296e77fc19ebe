#include "app/cli/usage.h"

#include <CLI/App.hpp>
#include <sstream>

namespace vramscope::cli {
namespace {

/// From a type such as "TEXT:{memory,operators,full}" or "TEXT:USR1|USR2".
std::vector<std::string> choicesIn(const std::string& type) {
    if (type.find_first_of("{|") == std::string::npos) return {};
    std::string list = type.substr(type.find(':') + 1);
    std::replace_if(
        list.begin(), list.end(),
        [](char letter) { return std::string_view("{,|}").find(letter) != std::string::npos; }, ' ');
    std::istringstream words(list);
    return {std::istream_iterator<std::string>(words), {}};
}

OptionUsage describe(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    OptionUsage usage{.choices = choicesIn(type),
                      .description = option.get_description(),
                      .isRequired = option.get_required()};
    for (const std::string& name : option.get_snames()) usage.names.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) usage.names.push_back("--" + name);
    if (option.get_items_expected_max() > 0)
        usage.value = usage.names.empty() ? option.get_name() : type.substr(0, type.find(':'));
    for (char& letter : usage.value) letter = static_cast<char>(std::toupper(letter));
    return usage;
}

CommandUsage describe(const CLI::App& command, std::string name) {
    CommandUsage usage{std::move(name), command.get_description()};
    for (const CLI::Option* option : command.get_options()) usage.options.push_back(describe(*option));
    return usage;
}

} // namespace

Usage usageOf(const CLI::App& app) {
    Usage usage{describe(app, "")};
    for (const CLI::App* command :
         app.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); }))
        usage.push_back(describe(*command, command->get_name()));
    return usage;
}

} // namespace vramscope::cli
