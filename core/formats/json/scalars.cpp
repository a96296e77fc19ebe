#include "core/formats/json/scalars.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/base/text.h"
#include "core/formats/json/scanning.h"

namespace vramscope::json {
namespace {

/// For "\uXXXX" at the start.
std::optional<unsigned> codeUnit(std::string_view text) {
    unsigned unit = 0;
    if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
    return std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6
               ? std::optional(unit)
               : std::nullopt;
}

/// One escape that JSON lacks shows that the writer escaped nothing, so that "\n" in "torch\nn" is no line
/// break.
bool hasRawBackslashes(std::string_view text) {
    for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
        if (at + 1 == text.size() ||
            !(contains("\"\\/bfnrt", text.substr(at + 1, 1)) || codeUnit(text.substr(at))))
            return true;
    }
    return false;
}

/// 0 for half of a surrogate pair.
std::size_t escapeLength(std::string_view text) {
    const auto unit = codeUnit(text);
    if (!unit) return 2;
    if (*unit < 0xD800 || *unit > 0xDFFF) return 6;
    return *unit < 0xDC00 && (codeUnit(text.substr(6)).value_or(0) & 0xFC00) == 0xDC00 ? 12 : 0;
}

bool isPlain(char letter) {
    return static_cast<signed char>(letter) >= ' ' && letter != '"' && letter != '\\';
}

std::string_view takeDigits(std::string_view& text) {
    const std::string_view digits =
        text.substr(0, std::find_if_not(text.begin(), text.end(), isDigit) - text.begin());
    text.remove_prefix(digits.size());
    return digits;
}

bool takeOneOf(std::string_view& text, char first, char second) {
    if (!text.starts_with(first) && !text.starts_with(second)) return false;
    text.remove_prefix(1);
    return true;
}

bool needsDigits(std::string_view number, std::size_t wholeDigits, bool isInteger,
                 std::size_t exponentDigits) {
    if (wholeDigits < 13 && exponentDigits == 0) return false;
    if (isInteger) {
        std::uint64_t value = 0;
        return wholeDigits > 18 && std::from_chars(number.begin(), number.end(), value).ec != std::errc();
    }
    double value = 0;
    return std::from_chars(number.begin(), number.end(), value).ec != std::errc();
}

} // namespace

void appendString(std::string& json, std::string_view content, Repairs& repairs) {
    const bool isRaw = hasRawBackslashes(content);
    Repairs found;
    json += '"';
    while (!content.empty()) {
        std::size_t length = std::find_if_not(content.begin(), content.end(), isPlain) - content.begin();
        const auto replace = [&](std::size_t count, std::string_view text, Repair kind) {
            json += text;
            content.remove_prefix(count);
            if (found.count(kind) == 0) found.add(kind);
        };
        if (length > 0) {
            // Copied below.
        } else if (content[0] == '"') {
            replace(1, "\\\"", Repair::StrayQuote);
        } else if (content[0] == '\\' && isRaw) {
            replace(1, "\\\\", Repair::Backslash);
        } else if (content[0] == '\\') {
            if ((length = escapeLength(content)) == 0) replace(6, kReplacementCharacter, Repair::Encoding);
        } else if (static_cast<unsigned char>(content[0]) < ' ') {
            replace(1,
                    std::string(content[0] < 16 ? "\\u000" : "\\u001") + "0123456789abcdef"[content[0] % 16],
                    Repair::ControlCharacter);
        } else if ((length = utf8Length(content)) == 0) {
            replace(1, kReplacementCharacter, Repair::Encoding);
        }
        json += content.substr(0, length);
        content.remove_prefix(length);
    }
    json += '"';
    repairs += found;
}

bool appendLiteral(std::string& json, std::string_view token, Repairs& repairs) {
    if (token == "true" || token == "false" || token == "null") {
        json += token;
        return true;
    }
    std::string_view rest = token;
    takeOneOf(rest, '-', '+');
    std::string_view whole = takeDigits(rest);
    const bool hasPoint = takeOneOf(rest, '.', '.');
    const std::string_view fraction = takeDigits(rest);
    const std::string_view exponent = rest;
    std::size_t exponentDigits = 0;
    if (takeOneOf(rest, 'e', 'E')) {
        takeOneOf(rest, '-', '+');
        if ((exponentDigits = takeDigits(rest).size()) == 0) return false;
    }
    if (!rest.empty() || (whole.empty() && fraction.empty())) return false;

    while (whole.size() > 1 && whole[0] == '0') whole.remove_prefix(1);
    const std::size_t start = json.size();
    if (token[0] == '-') json += '-';
    json += whole.empty() ? "0" : whole;
    if (!fraction.empty()) json.append(".").append(fraction);
    json += exponent;
    const std::string_view number = std::string_view(json).substr(start);
    if (number != token) repairs.add(Repair::Number);
    if (needsDigits(number, whole.size(), (!hasPoint || fraction.empty()) && exponent.empty(),
                    exponentDigits))
        json.insert(start, "\"") += '"';
    return true;
}

} // namespace vramscope::json
