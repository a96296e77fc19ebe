#include "core/formats/rank_files.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace vramscope {
namespace {

constexpr const char* kDigits = "0123456789";

struct Match {
    std::int64_t number;
    std::size_t start, end;
};

/// The last place where `word` is followed by a number, with or without a separator.
std::optional<Match> numberAfter(const std::string& text, std::string_view word) {
    for (std::size_t at = text.rfind(word); at != std::string::npos;
         at = at > 0 ? text.rfind(word, at - 1) : std::string::npos) {
        std::size_t first = at + word.size();
        if (first < text.size() && (text[first] == '_' || text[first] == '-')) ++first;
        std::uint32_t number = 0;
        const auto [end, error] = std::from_chars(text.data() + first, text.data() + text.size(), number);
        if (error == std::errc()) return Match{number, at, static_cast<std::size_t>(end - text.data())};
    }
    return std::nullopt;
}

} // namespace

RankFileName parseRankFileName(const std::string& path) {
    RankFileName name;
    const std::string file = std::filesystem::path(path).filename();
    const std::size_t folderSize = path.size() - file.size();
    for (const char* word :
         {"iteration", "profile_CPU_CUDA", "profile_CUDA", "profile_CPU", "step", "iter"}) {
        const auto match = name.iteration ? std::nullopt : numberAfter(path, word);
        if (!match) continue;
        name.iteration = match->number;
        name.isAtExit = path.compare(match->end, 5, "_exit") == 0;
        name.isAtStall = path.compare(match->end, 6, "_stall") == 0;
    }
    constexpr std::size_t kLinguaDigits = 6;
    if (!name.iteration && file.find_first_not_of(kDigits) == kLinguaDigits && file[kLinguaDigits] == '_')
        name.iteration = std::stoll(file);

    const std::size_t suffix = file.find(".pt.trace.");
    const std::size_t dot =
        suffix != std::string::npos && suffix > 0 ? file.rfind('.', suffix - 1) : std::string::npos;
    if (dot != std::string::npos) name.timestamp = file.substr(dot + 1, suffix - dot - 1);
    name.worker = path.substr(0, folderSize + (dot != std::string::npos ? dot : file.find('.')));

    auto rank = numberAfter(path, "rank");
    if (!rank) rank = numberAfter(path, "worker");
    if (rank) name.rank = rank->number;
    name.series = path.substr(0, rank ? rank->start : folderSize);
    while (!name.series.empty() &&
           std::string_view("_-./").find(name.series.back()) != std::string_view::npos)
        name.series.pop_back();
    return name;
}

} // namespace vramscope
