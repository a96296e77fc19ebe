#pragma once

#include <nlohmann/json.hpp>
#include <optional>

namespace vramscope {

using Json = nlohmann::ordered_json;

template <class T>
Json orNull(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

/// Names from a job need not be UTF-8, and must not make the output fail.
inline std::string dumpJson(const Json& json, int indent = -1) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace vramscope
