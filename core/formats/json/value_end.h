// Where a value ends, when its writer did not escape or quote it.
//
// A quote ends a string if what follows can continue the document, which in valid JSON the first one does.
// Once a string has shown a stray quote, an end with its inner quotes paired is preferred, so that JSON or a
// quotation inside a name stays whole.
#pragma once

#include <string_view>

namespace vramscope::json {

/// The text, and the closing bracket of each container that the value is in, outermost first.
struct Context {
    std::string_view text;
    std::string_view closers;
};

struct StringEnd {
    std::size_t at; // The text's size if it ran out.
    bool hasQuote = true;
};

/// `start` is just after the opening quote.
StringEnd findStringEnd(const Context& context, std::size_t start);
/// For a word or a phrase with no quotes.
std::size_t findBareEnd(const Context& context, std::size_t start);
/// Whether the text from `at` on can follow a value. True if it runs out before that is clear.
bool canFollowValue(const Context& context, std::size_t at);

/// Whether a plain quoted word and a colon stand at `at`.
bool startsShortKey(std::string_view text, std::size_t at);

} // namespace vramscope::json
