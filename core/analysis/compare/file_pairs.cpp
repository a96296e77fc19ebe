#include "core/analysis/compare/file_pairs.h"

#include <array>
#include <vector>

#include "core/base/text.h"

namespace vramscope {
namespace {

/// Each further folder costs a pass over the files, and real namesakes differ within a few.
constexpr int kMostFoldersCompared = 16;

/// The file's name with that many of its nearest folders. Past the most, the whole path.
std::string_view endOf(std::string_view path, int folders) {
    if (folders > kMostFoldersCompared) return path;
    std::size_t start = path.size() - fileNameOf(path).size();
    for (; folders > 0 && start > 0; --folders) start -= fileNameOf(path.substr(0, start - 1)).size() + 1;
    return path.substr(start);
}

} // namespace

std::map<std::string_view, std::string_view> pairFiles(std::set<std::string_view> before,
                                                       std::set<std::string_view> after) {
    std::map<std::string_view, std::string_view> pairs;
    for (int folders = kMostFoldersCompared + 1; folders >= 0; --folders) {
        std::map<std::string_view, std::array<std::vector<std::string_view>, 2>> byEnd;
        for (const std::string_view path : before) byEnd[endOf(path, folders)][0].push_back(path);
        for (const std::string_view path : after) byEnd[endOf(path, folders)][1].push_back(path);
        for (const auto& [end, paths] : byEnd) {
            if (paths[0].size() != 1 || paths[1].size() != 1) continue;
            pairs.emplace(paths[0][0], paths[1][0]);
            before.erase(paths[0][0]);
            after.erase(paths[1][0]);
        }
    }
    return pairs;
}

} // namespace vramscope
