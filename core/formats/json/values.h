// Reads values whose types are not stable: any number can come as a string.
#pragma once

#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "core/base/time.h"

namespace vramscope::json {

using Element = simdjson::dom::element;

inline std::string_view textOf(Element value) {
    return value.is_string() ? value.get_string().value_unsafe() : std::string_view();
}

inline std::optional<std::int64_t> parseInteger(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

inline std::optional<std::int64_t> wholePartOf(double number) {
    return std::abs(number) < 1e18 ? std::optional(static_cast<std::int64_t>(number)) : std::nullopt;
}

/// An address with its top bit set comes out negative.
[[gnu::always_inline]] inline std::optional<std::int64_t> integerOf(Element value) {
    switch (value.type()) {
    case simdjson::dom::element_type::INT64:
        return value.get_int64().value_unsafe();
    case simdjson::dom::element_type::UINT64:
        return static_cast<std::int64_t>(value.get_uint64().value_unsafe());
    case simdjson::dom::element_type::DOUBLE:
        return wholePartOf(value.get_double().value_unsafe());
    default:
        return parseInteger(textOf(value));
    }
}

} // namespace vramscope::json
