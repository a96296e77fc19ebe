#include "app/cli/capture/rank_paths.h"

#include <filesystem>

#include "app/cli/capture/files.h"

namespace vramscope::cli {

bool namesFolder(const std::string& path) {
    std::error_code ignored;
    return path.ends_with('/') || (!path.ends_with(".vrs") && std::filesystem::is_directory(path, ignored));
}

std::string RankPaths::take(std::int64_t rank, bool isOneOfSeveral) {
    std::string stem = output_;
    const std::string name = "rank" + std::to_string(rank);
    const bool isNewName =
        !stem.ends_with(".vrs") && !taken_.contains(stem) && !std::filesystem::exists(stem);
    if (namesFolder(stem) || (isOneOfSeveral && isNewName)) {
        requireFolder(stem);
        stem = std::filesystem::path(stem) / name;
    } else if ((rank == 0 || !isOneOfSeveral) && taken_.insert(stem).second) {
        return stem;
    } else {
        stem = stem.substr(0, stem.ends_with(".vrs") ? stem.rfind('.') : stem.size()) + "_" + name;
    }
    std::string path = stem + ".vrs"; // A rank that torchrun starts again gets another.
    for (int run = 2; !taken_.insert(path).second; ++run) path = stem + "_" + std::to_string(run) + ".vrs";
    return path;
}

} // namespace vramscope::cli
