#include <algorithm>

#include "app/cli/usage.h"
#include "capture/host/process/processes.h"

namespace vramscope::cli {
namespace {

using Words = std::vector<std::string>;

bool has(const Words& words, const std::string& word) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

Words runningJobs() {
    Words pids;
    for (const ProcessInfo& process : listProcesses()) {
        if (process.usesCuda || !process.torchLibrary.empty()) pids.push_back(std::to_string(process.pid));
    }
    return pids;
}

Words candidates(const Usage& usage, const Words& before, bool isOption) {
    if (has(before, "--")) return {};
    const auto named = std::find_if(usage.begin() + 1, usage.end(),
                                    [&](const CommandUsage& command) { return has(before, command.name); });
    const CommandUsage& command = named != usage.end() ? *named : usage.front();
    Words found;
    for (const OptionUsage& option : command.options) {
        if (!before.empty() && !option.value.empty() && has(option.names, before.back()))
            return option.choices;
        if (isOption) found.insert(found.end(), option.names.begin(), option.names.end());
    }
    if (isOption) return found;
    if (std::any_of(command.options.begin(), command.options.end(),
                    [](const OptionUsage& option) { return option.value == "PID"; }))
        return runningJobs();
    for (std::size_t i = 1; before.empty() && i < usage.size(); ++i) found.push_back(usage[i].name);
    return found;
}

} // namespace

Words completionsOf(const Usage& usage, const Words& words) {
    if (words.empty()) return {};
    const std::string& begun = words.back();
    Words found = candidates(usage, {words.begin(), words.end() - 1}, begun.starts_with('-'));
    std::erase_if(found, [&begun](const std::string& word) { return !word.starts_with(begun); });
    return found;
}

} // namespace vramscope::cli
