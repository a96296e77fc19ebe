// Goes through a long array of small objects without making a tree of them, which would take as long again.
// It accepts only valid JSON, though simdjson itself would not look at the values that nobody asks for.
#pragma once

#include <deque>

#include "core/base/hash_map.h"
#include "core/formats/json/parsed.h"
#include "core/formats/json/scanning.h"
#include "core/formats/json/values.h"

namespace vramscope::json {

/// A member's value. It lasts until its scanner is given another text.
struct Token {
    enum class Kind : std::uint8_t { Other, String, Integer, Thousandths, Real, Array };

    Kind kind = Kind::Other;
    /// A string's content. For a real or an array, what the file has.
    std::string_view text;
    union {
        /// For `Thousandths`, how many. For an array, a number above 0 that its scanner gives only to that
        /// text.
        std::int64_t integer = 0;
        double real;
    };
};

struct Member {
    std::string_view key;
    Token value;
};

inline std::string_view textOf(const Token& value) {
    return value.kind == Token::Kind::String ? value.text : std::string_view();
}

[[gnu::always_inline]] inline std::optional<std::int64_t> integerOf(const Token& value) {
    if (value.kind == Token::Kind::Integer) return value.integer;
    if (value.kind == Token::Kind::Thousandths) return value.integer / 1000;
    return value.kind == Token::Kind::Real ? wholePartOf(value.real) : parseInteger(textOf(value));
}

class Scanner {
public:
    using Value = simdjson::ondemand::value;

    /// How deep a token's value may nest.
    explicit Scanner(std::size_t mostDepth) {
        if (checker_.allocate(0, mostDepth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
    }

    /// False unless `json` is an array of objects. It needs simdjson's padding. `visit` must give each value
    /// to forEachMember(), and that one's visitor each to read() or forEachMember().
    template <class Visit>
    bool forEachElement(std::string_view json, const Visit& visit) {
        hasEscapes_ = json.find('\\') != std::string_view::npos;
        try {
            simdjson::ondemand::document document =
                parser_.iterate(json.data(), json.size(), json.size() + simdjson::SIMDJSON_PADDING);
            for (Value element : document.get_array()) visit(element);
            return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
        } catch (const simdjson::simdjson_error& error) {
            return isParsed(error.error());
        }
    }

    template <class Visit>
    void forEachMember(Value& object, const Visit& visit) {
        for (auto result : object.get_object()) {
            simdjson::ondemand::field member = std::move(result);
            visit(keyOf(member), member.value());
        }
    }

    static bool isObject(Value& value) { return value.raw_json_token()[0] == '{'; }

    /// Filling the token where it is to stay saves a copy, which would wait for the stores before it.
    void read(Value& value, Token& token) {
        const std::string_view raw = value.raw_json_token();
        if (raw[0] == '"') {
            token.kind = Token::Kind::String;
            token.text = hasEscapes_
                             ? value.get_string().value()
                             : beforeLastQuote(value.get_raw_json_string().value_unsafe().raw(), raw.end());
        } else if (isDigit(raw[0]) || raw[0] == '-') {
            if (!readPlainNumber(raw, token)) readNumber(value, raw, token);
        } else if (raw[0] == '[') {
            token.kind = Token::Kind::Array;
            token.text = value.get_array().value().raw_json().value();
            token.integer = numberOf(token.text);
        } else {
            token.kind = Token::Kind::Other;
            check(raw[0] == '{' ? value.get_object().value().raw_json().value() : raw);
        }
    }

    /// The tree of an array's token, until the next read().
    simdjson::dom::array itemsOf(const Token& array) { return check(array.text).get_array(); }

private:
    static std::string_view beforeLastQuote(const char* first, const char* last) {
        while (*--last != '"') {
        }
        return {first, static_cast<std::size_t>(last - first)};
    }

    std::string_view keyOf(simdjson::ondemand::field& member) const {
        return hasEscapes_ ? member.unescaped_key().value()
                           : beforeLastQuote(member.key().raw(), member.value().raw_json_token().data());
    }

    /// Nearly all numbers are counts, or microseconds with three decimals. False for any other.
    static bool readPlainNumber(std::string_view raw, Token& token) {
        constexpr std::ptrdiff_t kMostDigits = 16;
        const char* next = raw.data();
        std::uint64_t number = 0;
        for (; isDigit(*next); ++next) number = number * 10 + (*next - '0');
        const std::ptrdiff_t digits = next - raw.data();
        if (digits == 0 || digits > kMostDigits || (digits > 1 && raw[0] == '0')) return false;
        token.kind = Token::Kind::Integer;
        if (next[0] == '.' && isDigit(next[1]) && isDigit(next[2]) && isDigit(next[3])) {
            token.kind = Token::Kind::Thousandths;
            for (const char digit : {next[1], next[2], next[3]}) number = number * 10 + (digit - '0');
            next += 4;
        }
        token.integer = static_cast<std::int64_t>(number);
        return token.integer >= 0 && (next == raw.end() || *next == '\n');
    }

    static void readNumber(Value& value, std::string_view raw, Token& token) {
        // In simdjson 3.0, get_number() gives 0 for a real of over 19 digits.
        if (!value.is_integer().value()) {
            token.kind = Token::Kind::Real;
            token.text = raw;
            token.real = value.get_double();
        } else {
            token.kind = Token::Kind::Integer;
            token.integer = raw[0] == '-' ? value.get_int64().value()
                                          : static_cast<std::int64_t>(value.get_uint64().value());
        }
    }

    /// Throws simdjson_error unless it is valid.
    [[gnu::noinline]] Element check(std::string_view text) {
        return checker_.parse(text.data(), text.size(), false).value();
    }

    /// Checks only new arrays, since the same few come again and again.
    std::int64_t numberOf(std::string_view array) {
        const auto known = numbers_.find(array);
        return known != numbers_.end() ? known->second : numberOfNew(array);
    }

    [[gnu::noinline]] std::int64_t numberOfNew(std::string_view array) {
        constexpr std::size_t kMostBytes = 1 << 20;
        check(array);
        if ((arrayBytes_ += sizeof(std::string) + array.size()) > kMostBytes) {
            numbers_.clear();
            arrays_.clear();
            arrayBytes_ = 0;
        }
        return numbers_[arrays_.emplace_back(array)] = ++lastNumber_;
    }

    simdjson::ondemand::parser parser_;
    simdjson::dom::parser checker_;
    bool hasEscapes_ = false;
    HashMap<std::string_view, std::int64_t> numbers_;
    std::deque<std::string> arrays_; // The keys point into these.
    std::size_t arrayBytes_ = 0;
    std::int64_t lastNumber_ = 0;
};

} // namespace vramscope::json
