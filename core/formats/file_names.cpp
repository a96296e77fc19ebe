#include "core/formats/file_names.h"

#include <filesystem>
#include <fstream>
#include <set>

#include "core/base/text.h"
#include "core/formats/registry/importer.h"

namespace vramscope {
namespace {

bool isUnmarkedDump(const std::filesystem::directory_entry& file) {
    if (std::error_code ignored; !isNamedLikeDump(file.path().native()) || !file.is_regular_file(ignored))
        return false;
    std::string start(kSniffedBytes, '\0');
    start.resize(std::ifstream(file.path()).read(start.data(), std::ssize(start)).gcount());
    return startsDump(start);
}

} // namespace

std::vector<std::string_view> recordingSuffixes() {
    std::set<std::string_view> suffixes{".gz", ".zst", ".zstd"};
    for (const Importer& importer : importers())
        suffixes.insert(importer.suffixes.begin(), importer.suffixes.end());
    return {suffixes.begin(), suffixes.end()};
}

std::vector<std::string_view> otherOpenedSuffixes() {
    return {".tar", ".tgz", ".tzst", ".zip", ".log", ".txt", ".out", ".err"};
}

bool isNamedLikeRecording(std::string_view path) {
    static const std::vector<std::string_view> suffixes = recordingSuffixes();
    return std::ranges::count(suffixes, std::filesystem::path(path).extension().native()) > 0;
}

bool isNamedLikeDump(std::string_view path) {
    return withoutNumber(path) != path;
}

bool startsDump(std::string_view start) {
    const Importer* importer = importerFor(start);
    return importer != nullptr && importer->traits.isCollectiveLog;
}

std::vector<std::string> findRecordings(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        if (isNamedLikeRecording(entry->path().native()) ? !entry->is_directory(error)
                                                         : isUnmarkedDump(*entry))
            paths.push_back(entry->path());
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

} // namespace vramscope
