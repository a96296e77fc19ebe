// Numbers and names as people read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.h"

namespace vramscope {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline bool isOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
    for (const std::string_view choice : choices) {
        if (text == choice) return true;
    }
    return false;
}

/// "1.50 GiB"
std::string formatBytes(std::int64_t bytes);
/// Reads "80GiB", "1.5 GB" or "4096". As on a GPU's box, a GB is a GiB.
std::optional<std::int64_t> parseBytes(std::string_view text);
/// "0x7f3a00000000"
std::string formatAddress(std::uint64_t address);
/// "412 ms"
std::string formatDuration(Duration duration);
/// "1.20 TFLOP"
std::string formatFlops(double flops);
/// "3.35 TB/s". Rates are in powers of ten, as their makers give them.
std::string formatByteRate(double bytes);
/// "14.733935 s": fine enough to tell one call from the next.
std::string formatMoment(Timestamp time);
/// "1,350"
std::string formatCount(std::int64_t count);
/// "1 step", "2 steps"
std::string formatCount(std::int64_t count, std::string_view noun);

/// A kernel's name without its return type, namespaces and parameters.
std::string shortKernelName(std::string_view name);
/// Replaces control characters, so that a name cannot steer a terminal.
std::string printable(std::string_view text);
/// The number of bytes in the UTF-8 character that `text` starts with, or 0 if it is malformed.
std::size_t utf8Length(std::string_view text);
/// Replaces each malformed byte with U+FFFD.
std::string validUtf8(std::string_view text);
inline std::string_view withoutByteOrderMark(std::string_view text) {
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}
/// Changes only ASCII letters.
std::string lowerCase(std::string_view text);
std::string_view trimmed(std::string_view text);
/// "blocks." for "blocks.12".
inline std::string_view withoutNumber(std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
}
/// The last part of a path, which may have the backslashes of Windows.
inline std::string_view fileNameOf(std::string_view path) {
    return path.substr(path.find_last_of("/\\") + 1);
}
/// The same with that many of the nearest folders, or with all if there are fewer.
inline std::string_view endOfPath(std::string_view path, int folders) {
    std::size_t start = path.size() - fileNameOf(path).size();
    for (; folders > 0 && start > 0; --folders) start -= fileNameOf(path.substr(0, start - 1)).size() + 1;
    return path.substr(start);
}
/// Real files of one name differ within a few folders, and trying each depth costs the square of this.
inline constexpr int kMostFoldersCompared = 16;
/// So that a path from Windows can be searched like any other.
std::string withForwardSlashes(std::string_view path);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);
/// The words as one POSIX shell command.
std::string shellCommand(const std::vector<std::string>& words);

} // namespace vramscope
