#include "core/formats/open.h"

#include <filesystem>
#include <fstream>

#include "core/base/error.h"
#include "core/formats/vrs/layout.h"
#include "core/formats/vrs/reader.h"

namespace vramscope {
namespace {

std::string describe(std::string_view start) {
    if (start.empty()) return "is empty";
    if (start.starts_with("\x80")) return "seems to be a pickle";
    if (start.starts_with("\x1F\x8B")) return "seems to be gzipped";
    if (start.starts_with("PK")) return "seems to be a zip archive or a model checkpoint";
    if (start.starts_with("{") || start.starts_with("[")) return "seems to be JSON";
    return "is not a vramscope recording, or its start is damaged";
}

} // namespace

RecordingPtr openRecording(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
        throw Error(path + " is a folder. Name one of the recordings in it.");
    std::ifstream input(path, std::ios::binary);
    if (!input)
        throw Error("Cannot open " + path + ": " + describeErrno(errno) +
                    ". Check the path and its permissions.");
    std::string start(vrs::kMagic.size(), '\0');
    start.resize(static_cast<std::size_t>(input.read(start.data(), std::ssize(start)).gcount()));
    if (start.empty() || !std::equal(start.begin(), start.end(), vrs::kMagic.begin())) {
        throw Error(path + " " + describe(start) +
                    ". This version opens .vrs files, which `vramscope attach` and `vramscope record` make.");
    }
    input.clear();
    input.seekg(0);
    return vrs::read(input, path);
}

std::vector<std::string> findRecordings(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        if (entry->path().extension() == ".vrs" && !entry->is_directory(error))
            paths.push_back(entry->path());
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

} // namespace vramscope
