#include <sstream>

#include "capture/host/process/processes.h"
#include "core/base/json.h"

namespace vramscope {

std::string processLine(const ProcessInfo& process) {
    return dumpJson({{"pid", process.pid},
                     {"user", process.user},
                     {"command", process.command},
                     {"rank", orNull(process.rank)},
                     {"resident_bytes", process.residentBytes},
                     {"gpu_bytes", orNull(process.gpuBytes)},
                     {"python", process.isPython},
                     {"cuda", process.usesCuda},
                     {"torch_library", process.torchLibrary}});
}

std::vector<ProcessInfo> parseProcessLines(const std::string& text) {
    std::vector<ProcessInfo> processes;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const Json json = parseShallowJson(line);
        const auto number = [&json](const char* key) {
            return json.at(key).is_null() ? std::nullopt : std::optional(json.at(key).get<std::int64_t>());
        };
        try {
            processes.push_back({.pid = json.at("pid"),
                                 .user = json.at("user"),
                                 .command = json.at("command"),
                                 .residentBytes = json.at("resident_bytes"),
                                 .gpuBytes = number("gpu_bytes"),
                                 .rank = number("rank"),
                                 .isPython = json.at("python"),
                                 .usesCuda = json.at("cuda"),
                                 .torchLibrary = json.at("torch_library")});
        } catch (const Json::exception&) { // The line is not ours, but a login shell's greeting.
        }
    }
    return processes;
}

} // namespace vramscope
