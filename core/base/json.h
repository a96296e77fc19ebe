#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "core/base/memory_reserve.h"

namespace vramscope {

using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, double, ReserveAwareAllocator>;

template <class T>
Json orNull(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

/// Parses JSON, and leaves out whatever is nested too deeply: copying a value recurses, so a file could
/// otherwise overflow the stack. Null if the text is malformed.
inline Json parseShallowJson(std::string_view text) {
    const auto isShallow = [](int depth, Json::parse_event_t, const Json&) { return depth < 300; };
    Json json = Json::parse(text, isShallow, false);
    return json.is_discarded() ? Json() : json;
}

/// JSON allows DEL and U+0080 to U+009F in a string, but a terminal may obey them. `json` must be well
/// formed.
inline std::string withControlsEscaped(std::string json) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    constexpr unsigned char kDelete = 0x7F, kLeadOfC1 = 0xC2, kLastC1 = 0x9F;
    std::string escaped;
    std::size_t copied = 0;
    for (std::size_t i = 0; i < json.size(); ++i) {
        const std::size_t start = i;
        auto code = static_cast<unsigned char>(json[i]);
        if (code != kDelete && code != kLeadOfC1) continue;
        if (code == kLeadOfC1) code = static_cast<unsigned char>(json[++i]);
        if (code > kLastC1) continue;
        escaped.append(json, copied, start - copied)
            .append("\\u00")
            .append({kDigits[code / 16], kDigits[code % 16]});
        copied = i + 1;
    }
    if (copied == 0) return json;
    escaped.append(json, copied);
    return escaped;
}

/// Names from a job need not be UTF-8, and must not make the output fail.
inline std::string dumpJson(const Json& json, int indent = -1) {
    return withControlsEscaped(json.dump(indent, ' ', false, Json::error_handler_t::replace));
}

} // namespace vramscope
