#pragma once

#include <string>
#include <string_view>

#include "core/base/hash_map.h"

namespace vramscope::perfetto {

/// By their ids. Each is a JSON string, with its quotes.
using InternedNames = HashMap<std::uint64_t, std::string>;

std::string jsonString(std::string_view text);
/// An empty string for an id that is not there.
std::string_view nameWithId(const InternedNames& names, std::uint64_t id);

/// Appends a DebugAnnotation as a JSON member. Throws protozero's exceptions, and Unreadable past the limits.
void appendAnnotation(std::string& json, std::string_view annotation, const InternedNames& names);

} // namespace vramscope::perfetto
