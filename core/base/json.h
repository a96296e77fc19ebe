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

/// Names from a job need not be UTF-8, and must not make the output fail.
inline std::string dumpJson(const Json& json, int indent = -1) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace vramscope
