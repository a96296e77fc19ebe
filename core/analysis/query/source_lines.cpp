#include "core/analysis/query/source_lines.h"

#include <filesystem>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestFile = 4 << 20;
constexpr std::size_t kLongestLine = 200;

/// Walks out through the lines above that are indented less.
bool isInFunction(const std::vector<std::string_view>& lines, std::string_view function) {
    function = withoutClass(function);
    const bool isAnonymous = function.starts_with('<') && function != "<module>";
    std::size_t indent = std::string_view::npos;
    for (auto line = lines.rbegin(); line != lines.rend() && !isAnonymous; ++line) {
        const std::size_t start = line->find_first_not_of(" \t\r");
        // A signature of several lines ends with a bracket that is as far out as its `def`.
        if (start >= indent || (*line)[start] == '#' || (*line)[start] == ')') continue;
        indent = start;
        std::string_view text = line->substr(start);
        if (text.starts_with("async ")) text.remove_prefix(6);
        if (text.starts_with("def ")) return text.substr(4, text.find_first_of("([") - 4) == function;
    }
    return isAnonymous || function == "<module>";
}

std::string lineIn(const fs::path& path, int line, std::string_view function) {
    std::error_code error;
    if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kLargestFile) return {};
    const std::string source = readFile(path).value_or("");
    std::vector<std::string_view> lines;
    for (std::size_t at = 0; at < source.size() && std::ssize(lines) < line; at += lines.back().size() + 1)
        lines.push_back(std::string_view(source).substr(at, source.find('\n', at) - at));
    if (std::ssize(lines) != line || !isInFunction(lines, function)) return {};
    return validUtf8(trimmed(lines.back()).substr(0, kLongestLine));
}

} // namespace

std::string sourceLineOf(std::string_view file, int line, std::string_view function,
                         const std::string& folder) {
    const fs::path path = withForwardSlashes(file);
    if (path.extension() != ".py" || line <= 0) return {};
    for (const fs::path& candidate : {folder / path, folder / path.filename(), path}) {
        if (std::string text = lineIn(candidate, line, function); !text.empty()) return text;
    }
    return {};
}

std::string sourceLineOf(const Recording& recording, const StackNode& frame, const std::string& folder) {
    return sourceLineOf(recording.text(frame.file), frame.line, recording.text(frame.function), folder);
}

} // namespace vramscope
