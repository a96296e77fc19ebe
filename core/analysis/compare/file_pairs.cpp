#include "core/analysis/compare/file_pairs.h"

#include <array>
#include <vector>

#include "core/base/text.h"

namespace vramscope {

std::map<std::string_view, std::string_view> pairFiles(std::set<std::string_view> before,
                                                       std::set<std::string_view> after) {
    std::map<std::string_view, std::string_view> pairs;
    for (int folders = kMostFoldersCompared + 1; folders >= 0; --folders) {
        // The first pass compares whole paths.
        const auto endOf = [folders](std::string_view path) {
            return folders > kMostFoldersCompared ? path : endOfPath(path, folders);
        };
        std::map<std::string_view, std::array<std::vector<std::string_view>, 2>> byEnd;
        for (const std::string_view path : before) byEnd[endOf(path)][0].push_back(path);
        for (const std::string_view path : after) byEnd[endOf(path)][1].push_back(path);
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
