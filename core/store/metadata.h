#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace vramscope {

struct DeviceInfo {
    std::string name;
    std::string uuid;
    std::optional<std::int64_t> capacity;
    bool countsRetries = false;

    bool operator==(const DeviceInfo&) const = default;
};

/// The facts about a recording that are not rows, and that may change while it is live.
struct Metadata {
    std::string format = "vramscope";
    std::string command;
    std::string host;
    std::optional<std::int64_t> pid;
    std::optional<std::int64_t> rank;
    std::optional<std::int64_t> startUnixNs;
    std::map<std::string, std::string> versions; // "python", "torch", "cupti"
    // Whether they were looked for, which tells "none" from "unknown".
    bool hasOperators = false;
    bool hasKernels = false;
    std::map<int, DeviceInfo> devices;
    /// What is missing, estimated or repaired, by topic.
    std::map<std::string, std::string> notices;

    bool operator==(const Metadata&) const = default;
};

/// Topics that views look up, to explain an empty place.
namespace notice {
inline constexpr const char* kKernels = "kernels";
inline constexpr const char* kOperators = "operators";
inline constexpr const char* kCpuEstimate = "cpu_estimate";
} // namespace notice

/// "cpu" or "cuda:0"
inline std::string deviceLabel(int device) {
    return device < 0 ? "cpu" : "cuda:" + std::to_string(device);
}

} // namespace vramscope
