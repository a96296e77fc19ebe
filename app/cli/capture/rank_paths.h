#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace vramscope::cli {

bool namesFolder(const std::string& path);

/// Gives each recording of one command a path of its own, at or beside or below what `-o` names.
class RankPaths {
public:
    explicit RankPaths(std::string output) : output_(std::move(output)) {}

    /// Makes the folder if need be. Throws Error.
    std::string take(std::int64_t rank, bool isOneOfSeveral);

private:
    std::string output_;
    std::set<std::string> taken_;
};

} // namespace vramscope::cli
