// Small steps through JSON text. A position at or beyond the text's size means that it ran out.
#pragma once

#include <string_view>

namespace vramscope::json {

inline bool isSpace(char letter) {
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

inline bool isDigit(char letter) {
    return letter >= '0' && letter <= '9';
}

inline std::size_t skipSpaces(std::string_view text, std::size_t at) {
    while (at < text.size() && isSpace(text[at])) ++at;
    return at;
}

inline bool hasAt(std::string_view text, std::size_t at, char letter) {
    return at < text.size() && text[at] == letter;
}

/// The first quote from `at` on that no backslash escapes.
inline std::size_t nextQuote(std::string_view text, std::size_t at) {
    while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    return at;
}

} // namespace vramscope::json
