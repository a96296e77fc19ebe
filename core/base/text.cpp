#include "core/base/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace vramscope {
namespace {

/// Three significant digits in the largest unit that fits. Not printf, whose decimal point follows the
/// locale.
std::string scaled(double amount, double step, std::span<const char* const> units) {
    double value = std::abs(amount);
    std::size_t unit = 0;
    for (; value >= step - 0.5 && unit + 1 < units.size(); ++unit) value /= step;
    const std::size_t decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    std::string digits = std::to_string(std::llround(value * std::pow(10, decimals)));
    if (decimals > 0) digits.insert(digits.size() - decimals, ".");
    return (amount < 0 ? "-" : "") + digits + " " + units[unit];
}

void eraseAll(std::string& text, std::string_view part) {
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at))
        text.erase(at, part.size());
}

} // namespace

std::string formatBytes(std::int64_t bytes) {
    constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    return scaled(static_cast<double>(bytes), 1024, kUnits);
}

std::optional<std::int64_t> parseBytes(std::string_view text) {
    constexpr double kMost = 1e15;
    text = trimmed(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    std::string unit = lowerCase(trimmed({end, text.end()}));
    const std::size_t power = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
    if (power != std::string::npos) {
        number *= std::pow(1024.0, static_cast<double>(power + 1));
        unit.erase(0, unit.starts_with(unit.substr(0, 1) + "i") ? 2 : 1);
    }
    if (error != std::errc() || !(unit.empty() || unit == "b") || !(number >= 1 && number <= kMost))
        return std::nullopt;
    return std::llround(number);
}

std::string formatAddress(std::uint64_t address) {
    std::array<char, 16> digits{};
    return "0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), address, 16).ptr);
}

std::string formatDuration(Duration duration) {
    constexpr std::array kUnits{"ns", "µs", "ms", "s"};
    constexpr Duration kHour = 3600 * kSecond;
    if (duration >= 2 * kHour) {
        const Duration minutes = duration / (60 * kSecond);
        return std::to_string(minutes / 60) + " h " + std::to_string(minutes % 60) + " min";
    }
    return scaled(static_cast<double>(duration), 1000, kUnits);
}

std::string formatFlops(double flops) {
    constexpr std::array kUnits{"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"};
    return scaled(flops, 1000, kUnits);
}

std::string formatByteRate(double bytes) {
    constexpr std::array kUnits{"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    return scaled(bytes, 1000, kUnits);
}

std::string formatMoment(Timestamp time) {
    if (time < kMillisecond) return formatDuration(time);
    return std::to_string(time / kSecond) + "." +
           std::to_string((kSecond + time % kSecond) / kMicrosecond).substr(1) + " s";
}

std::string formatCount(std::int64_t count) {
    std::string digits = std::to_string(count);
    const std::size_t sign = count < 0 ? 1 : 0;
    for (std::size_t at = digits.size(); at > sign + 3;) digits.insert(at -= 3, ",");
    return digits;
}

std::string formatCount(std::int64_t count, std::string_view noun) {
    return (formatCount(count) + " ").append(noun) + (count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string shortKernelName(std::string_view name) {
    std::string text(name.starts_with("void ") ? name.substr(5) : name);
    for (const char* noise : {"(anonymous namespace)::", "at::native::", "at::cuda::", "c10::", "std::"}) {
        eraseAll(text, noise);
    }
    int depth = 0;
    for (std::size_t i = 1; i < text.size(); ++i) {
        depth += text[i] == '<' ? 1 : text[i] == '>' ? -1 : 0;
        if (depth == 0 && text[i] == '(' && text[i - 1] != ' ') return text.substr(0, i);
    }
    return text;
}

std::string printable(std::string_view text) {
    std::string result(text);
    for (std::size_t i = 0; i < result.size(); ++i) {
        const auto byte = static_cast<unsigned char>(result[i]);
        const bool isC1 =
            byte == 0xC2 && i + 1 < result.size() && static_cast<unsigned char>(result[i + 1]) < 0xA0;
        if (byte < 0x20 || byte == 0x7F || isC1) result.replace(i, isC1 ? 2 : 1, "?");
    }
    return result;
}

std::size_t utf8Length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return 1;
    const std::size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (length == 0 || text.size() < length) return 0;
    // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
    const auto second = static_cast<unsigned char>(text[1]);
    if (second < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
    if (second > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
    for (std::size_t i = 2; i < length; ++i) {
        if ((text[i] & 0xC0) != 0x80) return 0;
    }
    return length;
}

std::string validUtf8(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const std::size_t length = utf8Length(text);
        result += length == 0 ? kReplacementCharacter : text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(1, length));
    }
    return result;
}

std::string lowerCase(std::string_view text) {
    std::string result(text);
    for (char& letter : result)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return result;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view kSpaces = " \t\r\n";
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
    return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string withForwardSlashes(std::string_view path) {
    std::string result(path);
    std::replace(result.begin(), result.end(), '\\', '/');
    return result;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
    return text;
}

std::string shellCommand(const std::vector<std::string>& words) {
    constexpr std::string_view kPlain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
    std::string command;
    for (const std::string& word : words) {
        if (!command.empty()) command += ' ';
        if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) {
            command += word;
            continue;
        }
        command += '\'';
        for (const char letter : word)
            command += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
        command += '\'';
    }
    return command;
}

} // namespace vramscope
