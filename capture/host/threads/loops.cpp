#include "capture/host/threads/loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

struct SourceLine {
    std::size_t indent; // The largest there is for a line that says nothing about blocks.
    std::string_view code;
};

std::vector<SourceLine> codeLinesOf(std::string_view source) {
    std::vector<SourceLine> lines;
    while (!source.empty()) {
        const std::string_view line = source.substr(0, source.find('\n'));
        source.remove_prefix(std::min(source.size(), line.size() + 1));
        std::string_view code = trimmed(line.substr(0, line.find('#')));
        if (code.starts_with("async ")) code.remove_prefix(6);
        lines.push_back(
            {code.empty() || code.starts_with(')') ? SIZE_MAX : line.find_first_not_of(" \t"), code});
    }
    return lines;
}

bool hasAnyWord(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [text](std::string_view word) { return contains(text, word); });
}

std::string blockFrom(const std::vector<SourceLine>& lines, std::size_t header) {
    std::string text(lines[header].code);
    for (std::size_t i = header + 1; i < lines.size() && lines[i].indent > lines[header].indent; ++i)
        text.append("\n").append(lines[i].code);
    return text;
}

bool takesGradients(std::string_view code) {
    return hasAnyWord(code, {"backward(", "zero_grad("});
}

/// Whether `code` calls a function of the same file that takes gradients.
bool callsTrainingFunction(std::string_view code, std::string_view source) {
    const std::vector<SourceLine> lines = codeLinesOf(source);
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (!lines[i].code.starts_with("def ")) continue;
        const std::string_view call = lines[i].code.substr(4, lines[i].code.find('(') - 3);
        if (contains(code, call) && takesGradients(blockFrom(lines, i))) return true;
    }
    return false;
}

} // namespace

std::string loopAround(std::string_view source, int line) {
    const std::vector<SourceLine> lines = codeLinesOf(source);
    if (line < 1 || line > std::ssize(lines)) return {};
    std::optional<std::size_t> header;
    std::size_t indent = SIZE_MAX;
    for (auto i = static_cast<std::size_t>(line); i-- > 0 && indent > 0;) {
        if (lines[i].indent >= indent) continue;
        indent = lines[i].indent;
        if (lines[i].code.starts_with("def ") || lines[i].code.starts_with("class ")) break;
        if (lines[i].code.starts_with("for ") || lines[i].code.starts_with("while ")) header = i;
    }
    return header ? blockFrom(lines, *header) : "";
}

LoopKind LoopReader::loopOf(std::span<const PythonFrame> frames) {
    constexpr std::size_t kMostKnown = 10'000;
    if (known_.size() > kMostKnown) known_.clear();
    LoopKind surest = LoopKind::None;
    for (const PythonFrame& frame : frames) {
        const auto [entry, isNew] = known_.try_emplace({frame.code->file, frame.line});
        if (isNew) entry->second = read(frame);
        surest = std::max(surest, entry->second);
    }
    return surest;
}

LoopKind LoopReader::read(const PythonFrame& frame) const {
    constexpr std::uintmax_t kLargestSource = 4 << 20;
    const std::string& file = frame.code->file;
    const FrameHome home = homeOf(file, frame.line);
    if (home != FrameHome::Job && home != FrameHome::Package) return LoopKind::None;
    const std::string path =
        fmt::format("/proc/{}/{}/{}", pid_, file.starts_with('/') ? "root" : "cwd", file);
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error) ||
        std::filesystem::file_size(path, error) > kLargestSource)
        return home == FrameHome::Job ? LoopKind::Unread : LoopKind::None;

    const std::string source = lowerCase(readFile(path).value_or(""));
    const std::string loop = loopAround(source, frame.line);
    // A `while` around such a call may be a service that waits for something to train on.
    const bool callsTraining = home == FrameHome::Job && callsTrainingFunction(loop, source);
    if (takesGradients(loop) || (callsTraining && loop.starts_with("for "))) return LoopKind::Trains;
    // A library's loops speak of steps for many reasons, so there the function's name counts.
    const bool mayTrain =
        home == FrameHome::Job
            ? callsTraining || hasAnyWord(loop, {"train", "step", "loss", "optim", "epoch", "loader"})
            : !loop.empty() && contains(lowerCase(frame.code->function), "train");
    return mayTrain ? LoopKind::MayTrain : LoopKind::None;
}

} // namespace vramscope
