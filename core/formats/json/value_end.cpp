#include "core/formats/json/value_end.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/formats/io/limits.h"
#include "core/formats/json/scanning.h"

namespace vramscope::json {
namespace {

/// How far a better end is looked for, once there is one that would do.
constexpr std::size_t kSearchBytes = 4096;
constexpr std::size_t kLongestKey = 64;

bool startsQuotedKey(std::string_view text, std::size_t at) {
    if (!hasAt(text, at, '"')) return false;
    const std::size_t next = skipSpaces(text, nextQuote(text, at + 1) + 1);
    return next >= text.size() || text[next] == ':';
}

/// A key that has lost one or both of its quotes.
bool startsBrokenKey(std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at + (text[at] == '"' ? 1 : 0), kLongestKey);
    const std::size_t end = rest.find_first_of(":,{}[]\n\"");
    return end != std::string_view::npos && end > 0 &&
           (rest[end] == ':' || rest.substr(end).starts_with("\":"));
}

/// One of the keys that follow an event's name. Text inside a name hardly ever imitates them.
bool startsEventKey(std::string_view text, std::size_t at) {
    constexpr std::array<std::string_view, 7> kKeys{
        "\"pid\":", "\"tid\":", "\"ts\":", "\"dur\":", "\"args\":", "\"ph\":", "\"cat\":"};
    const std::string_view rest = text.substr(std::min(at, text.size()));
    return std::any_of(kKeys.begin(), kKeys.end(),
                       [rest](std::string_view key) { return rest.starts_with(key); });
}

bool isFollowedByEventKey(std::string_view text, std::size_t at) {
    at = skipSpaces(text, at);
    return hasAt(text, at, ',') && startsEventKey(text, skipSpaces(text, at + 1));
}

/// A string that lacks its closing quote ends at the next member, or at a line that closes the object.
bool endsUnclosedString(const Context& context, std::size_t at) {
    const std::string_view text = context.text;
    if (context.closers.back() != '}') return false;
    if (text[at] == ',') return startsShortKey(text, skipSpaces(text, at + 1));
    return text[at] == '\n' && hasAt(text, skipSpaces(text, at), '}') && canFollowValue(context, at);
}

StringEnd findDamagedEnd(const Context& context, std::size_t start) {
    const std::string_view text = context.text;
    std::optional<std::size_t> fallback;
    std::size_t quotes = 0;
    std::size_t backslashes = 0;
    int depth = 0;
    for (std::size_t at = start; at < text.size(); backslashes = text[at++] == '\\' ? backslashes + 1 : 0) {
        limits::checkSize(at - start, limits::kStringBytes, "a string");
        if (fallback && (text[at] == '\n' || at - *fallback > kSearchBytes)) break;
        depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
        if (text[at] == ',' && !fallback && depth <= 0 && context.closers.back() == '}' &&
            isFollowedByEventKey(text, at))
            return {at, false};
        if (quotes == 0 && depth <= 0 && endsUnclosedString(context, at)) return {at, false};
        if (text[at] != '"') continue;
        // A quote can end the string even after a backslash, which may be the end of a Windows path.
        if (canFollowValue(context, at + 1)) {
            if (quotes % 2 == 0) return {at};
            if (!fallback) fallback = at;
            if (depth <= 0 && isFollowedByEventKey(text, at + 1)) break;
        }
        quotes += backslashes % 2 == 0 ? 1 : 0;
    }
    return {fallback.value_or(text.size())};
}

} // namespace

bool startsShortKey(std::string_view text, std::size_t at) {
    if (!hasAt(text, at, '"')) return false;
    const std::string_view rest = text.substr(at + 1, kLongestKey);
    const std::size_t end = rest.find_first_of(":,{}[]\n\"\\");
    return end != std::string_view::npos && end > 0 && rest.substr(end).starts_with("\":");
}

bool canFollowValue(const Context& context, std::size_t at) {
    const std::string_view text = context.text;
    for (std::string_view closers = context.closers;; closers.remove_suffix(1)) {
        const std::size_t next = skipSpaces(text, at);
        if (next >= text.size()) return true;
        // Nothing but a new line or padding follows the brace that ends a file.
        if (closers.empty()) return context.closers.front() == ']' || next > at || text[next] == '\0';
        const bool isInObject = closers.back() == '}';
        const bool isOnNewLine = contains(text.substr(at, next - at), "\n");
        if (text[next] == closers.back()) {
            at = next + 1;
            continue;
        }
        if (text[next] == ',') {
            const std::size_t item = skipSpaces(text, next + 1);
            return !isInObject || item == text.size() || contains(",{}", text.substr(item, 1)) ||
                   startsQuotedKey(text, item) || startsBrokenKey(text, item);
        }
        // A comma or a bracket is missing.
        const bool hasClosed = closers.size() < context.closers.size();
        if (isOnNewLine && (hasClosed || contains("\"{}]", text.substr(next, 1)))) return true;
        return isInObject ? (next > at || hasClosed) && startsQuotedKey(text, next)
                          : hasClosed && text[next] == '{';
    }
}

StringEnd findStringEnd(const Context& context, std::size_t start) {
    const std::size_t quote = nextQuote(context.text, start);
    limits::checkSize(quote - start, limits::kStringBytes, "a string");
    if (quote >= context.text.size()) return {context.text.size()};
    return canFollowValue(context, quote + 1) ? StringEnd{quote} : findDamagedEnd(context, start);
}

std::size_t findBareEnd(const Context& context, std::size_t start) {
    const std::string_view text = context.text;
    int depth = 0;
    for (std::size_t at = start; at < text.size(); ++at) {
        limits::checkSize(at - start, limits::kStringBytes, "a string");
        const char letter = text[at];
        if (letter == '\n' || (letter == ',' && isFollowedByEventKey(text, at))) return at;
        if (depth == 0 && (letter == ',' || letter == context.closers.back()) && canFollowValue(context, at))
            return at;
        if (letter == '(' || letter == '[' || letter == '{') ++depth;
        if (letter == ')' || letter == ']' || letter == '}') depth = std::max(0, depth - 1);
    }
    return text.size();
}

} // namespace vramscope::json
